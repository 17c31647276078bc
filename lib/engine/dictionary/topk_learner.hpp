#pragma once

#include <array>
#include <limits>

#include "base/team.hpp"
#include "engine/dictionary/dictionary.hpp"

namespace mechgraph {

struct LearnerShape {
  Index d_in, d_sae, k;
  /// The width of a transcoder's output. Unset for an autoencoder.
  std::optional<Index> d_out;
  bool has_skip = false;
  /// BatchTopK: it keeps the largest activations of the whole batch, k a token on average, and not each token's k.
  bool is_by_batch = false;
  /// Matryoshka: rising numbers below `d_sae`. The first so many latents must also predict alone, and the loss is the
  /// mean of all these predictions' errors and the whole dictionary's.
  std::vector<Index> inner_widths;

  Index output_width() const { return d_out.value_or(d_in); }
  Index parameters() const { return d_sae * (d_in + output_width() + 1) + output_width() * (has_skip ? d_in + 1 : 1); }
};

/// One rank's part of a batch, which may be empty.
struct LearnerBatch {
  /// [tokens, d_in], less the mean of all inputs. Subtracting the decoder's bias instead would let that drift, and
  /// every encoder row that points against the drift would be off for all tokens.
  Tensor inputs;
  Tensor targets;  ///< [tokens, d_out]
  /// The number of tokens in the whole batch, over all ranks.
  Index tokens;
};

/// A dictionary under training: parameters, gradients and Adam. The gradients are written out by hand, since only k
/// rows a token have one and autograd would multiply the dense matrices.
///
/// One that `is_by_batch` ends as JumpReLU, with the least activation that it usually kept as its threshold.
///
/// Each rank of a team owns a block of the latents and of the skip's rows, with their state of Adam, and sees the whole
/// batch. So ranks exchange only the batch, their candidates for each code, and the prediction. None of those grows
/// with the latents. All members but `weights`, `gradients` and `step` are collective.
class TopKLearner {
 public:
  /// Decoder rows start as random unit vectors, and the decoder's bias as `mean` [d_out]. There must be a latent for
  /// each rank.
  TopKLearner(const LearnerShape& shape, const Tensor& mean, Index seed, Device device, Team team = {});

  /// Sets the gradient of the loss over `batch.tokens`, and returns the whole dictionary's squared error on the batch.
  double backward(const LearnerBatch& part);
  /// A step of Adam. Decoder rows keep unit length. A latent that has been silent for more than `patience` tokens has
  /// no gradient, so its bias is raised instead, until it fires and can learn again.
  void step(double rate, double patience = std::numeric_limits<float>::max());

  /// The number of latents that have not fired on any of the last `tokens` tokens.
  Index silent_latents(Index tokens) const;

  /// All that the next step depends on is in this number of flat fp32 arrays, which do not depend on the ranks.
  /// Checkpoints store them in their order.
  static constexpr Index state_arrays = 6;
  /// One of them, on the host.
  Tensor state(Index array) const;
  /// `read` fills a flat array of the right size.
  void restore(Index array, const std::function<void(const Tensor&)>& read);

  /// Views of this rank's parameters, and of their gradients.
  DictionaryWeights weights() const { return with_threshold(unpack(parameters_, own_)); }
  DictionaryWeights gradients() const { return unpack(gradient_, own_); }
  /// All ranks' parameters, on the device.
  DictionaryWeights all_weights() const;

 private:
  /// The latents, and the rows of the skip, that a flat array of parameters has.
  struct Share {
    Range latents, skip_rows;
  };

  Share whole() const { return {{0, shape_.d_sae}, {0, shape_.has_skip ? shape_.d_in : 0}}; }
  /// The sizes of a flat array's parts: the encoder, the decoder, their biases and the skip.
  Shape part_sizes(Share share) const;
  DictionaryWeights unpack(const Tensor& flat, Share share) const;
  DictionaryWeights with_threshold(DictionaryWeights weights) const;
  /// From this rank's flat array of parameters or moments to that of all.
  Tensor joined(const Tensor& flat, const Device& place) const;
  std::array<Tensor, state_arrays> own_state() const {
    return {parameters_, first_moment_, second_moment_, steps_, silences_, threshold_};
  }

  CodeMatrix encode(const Tensor& inputs, const Tensor& bias, std::optional<Index> top_k) const;
  /// This rank's part of each token's k largest activations, or of the batch's.
  CodeMatrix encode_by_token(const Tensor& inputs) const;
  CodeMatrix encode_by_batch(const Tensor& inputs);
  /// The same entries, with each token's row cut at the `inner_widths`. `tokens` has each entry's row in `codes`.
  CodeMatrix cut_into_levels(const CodeMatrix& codes, const Tensor& tokens) const;

  LearnerShape shape_;
  Device device_;
  Team team_;
  Share own_;
  Tensor parameters_, gradient_, first_moment_, second_moment_, steps_;
  /// For each of this rank's latents, the tokens since it last fired.
  Tensor silences_;
  /// The JumpReLU threshold of BatchTopK; 0 before the first step.
  Tensor threshold_;
  /// What `backward` keeps for `step`: the size of the last batch, and BatchTopK's least kept activation.
  Index batch_tokens_ = 0;
  double cut_ = 0;
};

}  // namespace mechgraph
