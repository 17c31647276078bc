#pragma once

#include "engine/layers/checkpoint.hpp"
#include "engine/layers/mlp.hpp"

namespace mechgraph {

/// A block's experts with their router.
class Experts {
 public:
  /// What a backward pass needs.
  struct Record {
    struct Expert {
      /// The activation's derivatives. Undefined if no token went to this expert.
      Tensor slopes;
      /// The places in `chosen` that name this expert, and its outputs there before their weights.
      Tensor choices, outputs;
    };
    std::vector<Expert> experts;
    /// [tokens, experts], and twice [tokens, experts a token].
    Tensor probabilities, weights, chosen;
  };

  Experts(const Checkpoint& checkpoint, Index layer, const Affine& router, const Device& device, Passes passes);

  /// As those of `Mlp`. `record` is null without a tape.
  void forward(const Tensor& x, const Tensor& y, Workspace& workspace, Record* record) const;
  Tensor backward(const Record& record, const Tensor& gradient) const;

 private:
  ExpertsSpec spec_;
  Linear router_;
  std::vector<Mlp> experts_;
};

}  // namespace mechgraph
