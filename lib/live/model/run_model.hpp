#pragma once

#include "engine/generation/steering.hpp"
#include "engine/generation/whole_model.hpp"
#include "features/pipeline/loaded_dictionaries.hpp"
#include "features/results/settings.hpp"
#include "io/utf8.hpp"
#include "job/cost/job_cost.hpp"

namespace mechgraph {

/// Gives the device on which a precision is computed.
using DeviceFor = std::function<Device(Precision)>;

/// The weights behind some finished runs that share a model and all rules for its input. Each part is loaded when it is
/// first needed, and then kept if it fits. Needs no MPI.
class RunModel {
 public:
  struct Member {
    /// Its place among the runs of the live model.
    Index run;
    PretrainedDictionary dictionary;
    HealthRule rule;
  };

  /// `settings` are those of any of the runs.
  RunModel(std::vector<Member> members, const RunSettings& settings, DeviceFor device_for);
  RunModel(const RunModel&) = delete;
  RunModel& operator=(const RunModel&) = delete;

  const std::vector<Member>& members() const { return members_; }
  /// Null for a run that is not among the members.
  const Member* find(Index run) const;
  const Architecture& architecture() const { return members_.front().dictionary.model.architecture; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  const DocumentTokenizer& tokenize() const { return tokenize_; }
  /// A byte that is no character is written as <0xE6>.
  std::string text_of(TokenId token) const { return escape_invalid_bytes(tokenizer_.decode({&token, 1})); }
  /// The tokens with which the model ends a text or its turn.
  const std::set<TokenId>& end_ids() { return end_ids_ ? *end_ids_ : end_ids_.emplace(reader_.end_ids()); }
  Precision precision() const { return precision_; }
  const Device& device();

  /// The tokens that the model sees for a text that is to be continued or read whole: one row, with BOS if the
  /// dictionaries' rows have it.
  std::vector<TokenId> row_of(CorpusDocument document) const;

  /// Gives `take` each run's codes on the documents, a few thousand tokens at a time, as the run would have stored
  /// them. With `only`, it encodes for that run alone. A request to stop ends it between two batches.
  void encode(const Ragged<TokenId>& documents, std::optional<Index> only,
              const std::function<void(Index run, SparseCodes)>& take);
  /// Refuses what that would.
  void add_encoding_cost(Index tokens, const Machine& machine, JobCost& cost) const;

  /// All of the model's files, with the blocks after the hooks. Downloads what is missing.
  const PretrainedModel& whole_files();
  WholeModel& whole();
  /// Loads a run's dictionary, after its health check. Refuses one whose features write to no single place.
  std::shared_ptr<const Dictionary> dictionary(Index run);
  /// A handle on some of that dictionary's features.
  Steering steering(Index run, std::vector<Index> features, const std::vector<float>& units);
  /// Refuses a whole model that does not fit the device beside these runs' dictionaries. Returns what is left.
  Device beside_whole(const std::vector<Index>& runs, const Device& on) const;
  /// Frees all weights.
  void unload();
  /// Whether what it holds is too much to stay beside other weights.
  bool is_crowding() const { return device_ && device_->budget.is_crowded_by(held_bytes()); }

 private:
  /// Places among the members, and how they use the device.
  struct Pass {
    std::vector<Index> members;
    PassPlan plan;
  };

  Index held_bytes() const;
  Index blocks_to_hooks() const;
  std::vector<Pass> passes_on(const Device& on) const;
  std::unique_ptr<LoadedDictionaries> load(const Pass& pass) const;

  std::vector<Member> members_;
  Precision precision_;
  DeviceFor device_for_;
  Tokenizer tokenizer_;
  CorpusModel reader_;
  DocumentTokenizer tokenize_;
  std::optional<std::set<TokenId>> end_ids_;
  std::optional<Device> device_;
  std::optional<PretrainedModel> whole_files_;
  std::shared_ptr<const Checkpoint> checkpoint_;
  std::shared_ptr<WholeModel> whole_;
  /// The pass that has encoded last, and its members.
  std::unique_ptr<LoadedDictionaries> encoders_;
  std::vector<Index> encoded_members_;
  /// The dictionary that was asked for last, with its run.
  std::pair<Index, std::shared_ptr<const Dictionary>> last_dictionary_;
};

/// Refuses a dictionary whose features cannot be changed one by one.
void require_steerable(const PretrainedDictionary& dictionary);

/// Visits batches of whole rows, of about `tokens` tokens each. A request to stop ends it between two batches.
void for_each_batch(const Ragged<TokenId>& rows, Index tokens,
                    const std::function<void(const Ragged<TokenId>&)>& visit);

}  // namespace mechgraph
