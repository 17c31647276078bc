#pragma once

#include "engine/layers/experts.hpp"
#include "engine/layers/norm.hpp"

namespace mechgraph {

/// The MLP's half of a block, from the stream to what it adds to it: a dense MLP, experts or both, between their norms.
class FeedForward {
 public:
  /// What a backward pass needs.
  struct Record {
    /// The record of all that lies between the two norms.
    struct Inner {
      Tensor slopes;
      Experts::Record experts;
      /// Where a dense MLP joins the experts: its gate and its gated output, or the norms of the two.
      Tensor gate, gated;
      Norm::Record dense_norm, experts_norm;
      /// The tokens that all of this is of, if not of all.
      Tensor rows;
    };
    Norm::Record input_norm, output_norm;
    Inner inner;
  };
  /// What the dense MLP and the experts read, in the operand type.
  struct Inputs {
    Tensor dense, experts;
  };

  FeedForward(const Checkpoint& checkpoint, Index layer, const BlockWeights& weights, const Device& device,
              Passes passes);

  // `record` is null without a tape.

  /// The stream may change once it has been read.
  Inputs read(const Tensor& stream, PendingTaps& taps, Record* record) const;
  /// What joins the stream, in the workspace's memory. If `rows` is defined, the MLPs give 0 in all others.
  Tensor write(const Inputs& inputs, const Tensor& rows, PendingTaps& taps, Workspace& workspace, Record* record) const;
  /// From the gradient of what `write` gave to that of the stream, both [targets, tokens, d_model].
  Tensor backward(const Record& record, const Tensor& gradient, BackwardState& pass) const;

 private:
  void apply(const Inputs& inputs, const Tensor& output, Workspace& workspace, Record::Inner* record) const;
  /// The gradients of the two inputs.
  Inputs inner_backward(const Record::Inner& record, const Tensor& gradient) const;

  Index layer_;
  at::ScalarType operand_type_;
  Norm input_norm_, output_norm_, dense_norm_, experts_norm_;
  std::optional<Mlp> dense_;
  std::optional<Experts> experts_;
  std::optional<Linear> dense_gate_;
};

/// What joins the stream, from a layer's output. Where the layer has a norm there, one hook lies on either side of it.
Tensor through_output_norm(const Norm& norm, Tensor output, Hook unnormed, Hook normed, PendingTaps& taps,
                           Norm::Record* record);
/// The backward pass of that.
Tensor back_through_output_norm(const Norm& norm, Tensor gradient, Hook unnormed, Hook normed, BackwardState& pass,
                                const Norm::Record& record);

}  // namespace mechgraph
