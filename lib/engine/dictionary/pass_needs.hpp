#pragma once

#include "engine/dictionary/pass_plan.hpp"

namespace mechgraph {

/// What a pass holds on the device at one moment, each part under a name for people.
struct Holdings {
  void add(std::string name, Index bytes) { parts.emplace_back(std::move(name), bytes); }
  Index bytes() const;
  /// Refuses the first part that does not fit, by its name.
  Budget taken_from(Budget budget) const;

  std::vector<std::pair<std::string, Index>> parts;
};

/// What a batch needs for each token: the model's buffers, and the copies of the inputs that a dictionary works on.
Index batch_bytes_per_token(const Architecture& model, Index context_size, const Device& device);

/// The arithmetic of a pass's memory. Its arguments must outlive it.
class PassNeeds {
 public:
  PassNeeds(const Architecture& model, const std::vector<PassMember>& members, const Device& device, PassKind kind);

  /// With everything in memory: the weights, and what else is there from start to end.
  Holdings in_memory() const;
  /// Beside those, the codes of a whole round.
  Index round_bytes() const;
  /// The most that comes on top of those outside the batches, such as while weights are read.
  Holdings passing() const;
  /// The memory of a batch, with its encoders' tiles.
  Index batch_bytes(Index batch_tokens) const;

  /// In turn: what the fullest turn holds, beside the streams of its group.
  Holdings fullest_turn(Index batch_tokens, bool reads_ahead) const;
  /// How often each token goes through the model.
  Index streams() const { return kind_ == PassKind::splicing ? 1 + 2 * std::ssize(*members_) : 1; }
  /// In turn: what a token of a group holds between two turns.
  Index waiting_bytes_per_token() const;

 private:
  Index blocks() const;
  Index context_size() const { return members_->front().recipe.context_size; }
  /// The bytes of floats that the host holds, which count only where the host is the device.
  Index on_host(Index floats) const;
  /// The head's weights with its predictions, and what reading it takes beside the weights.
  Index head_bytes() const;
  Index prediction_bytes() const;
  Index head_reading_bytes() const;
  /// Turn 0 is the embedding's, and turn n that of block n - 1.
  void add_weights_of_turn(Index turn, Holdings& held) const;

  const Architecture* model_;
  const std::vector<PassMember>* members_;
  const Device* device_;
  PassKind kind_;
};

}  // namespace mechgraph
