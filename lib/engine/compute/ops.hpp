#pragma once

#include <functional>
#include <optional>

#include "engine/compute/code_matrix.hpp"
#include "engine/spec/mixer_spec.hpp"

namespace mechgraph {

/// What becomes of a product before it is stored, while it is still in cache.
enum class Epilogue { none, add_to_output, multiply_output, gelu_tanh, gelu_erf, silu };

/// What a gated DeltaNet makes of each token, in fp32. With S a head's state, k its key and v its value, S decays, then
/// gains strength x k (v - S^T k)^T, and the head's output is S^T times its query.
struct DeltaInputs {
  Tensor queries, keys;          ///< [tokens, key heads, d_key]
  Tensor values;                 ///< [tokens, value heads, d_value]
  Tensor log_decays, strengths;  ///< [tokens, value heads]
};

/// Which of a token's positive pre-activations make its code. By default, all.
struct Sparsity {
  std::optional<Index> top_k;
  /// The k are the largest of each of k equal runs of features.
  bool by_group = false;
};

/// y [rows, out] = epilogue(x [rows, in] W + b), summed in fp32. x has the device's operand type; y that, or fp32.
using Product = std::function<void(const Tensor& x, const Tensor& y, Epilogue epilogue)>;
/// `qkv` [tokens, heads + 2 kv_heads, d_head] is fp32, or bf16 where `attends_in_bf16` allows. `out` [tokens, heads,
/// d_head] has the operand type. `sinks` [heads] is undefined for none.
using FusedAttention = std::function<void(const Tensor& qkv, const Tensor& sinks, const Tensor& out)>;
/// `inputs` [tokens, d_in] is fp32 and contiguous. Without a k, the host must wait for a GPU to count the codes, unless
/// it gives `room`: the entries to provide for, in the mean over the tokens. See `CodeMatrix::is_cut`.
using Encoder = std::function<CodeMatrix(const Tensor& inputs, std::optional<Index> room)>;

/// How many batches an encoder's weights serve. For one, no slow preparation pays.
enum class Batches { one, many };

/// All that differs from one kind of device to another. Everything else is plain libtorch, and written once. What these
/// calls return outlives the Ops.
class Ops {
 public:
  virtual ~Ops() = default;

  virtual DeviceTraits traits() const = 0;

  /// Holds the fp32 weights in the form that the device multiplies fastest. The bias may be undefined.
  virtual Product linear(const Affine& weights) const = 0;
  /// Where `linear` would hold this weight as it is, the weight in that place and type. Its transpose then shares it.
  virtual Tensor placed(const Tensor& weight) const { return weight; }

  /// Says that each batch will have another number of rows, so that nothing need be kept for the next.
  virtual void expect_varying_rows() const {}

  /// Causal, over sequences that lie end to end: sequence s is the tokens [offsets[s], offsets[s + 1]).
  virtual FusedAttention attention(const AttentionShape& shape, const std::vector<Index>& offsets) const = 0;
  /// Whether it has a kernel for that shape, without sinks, that takes `qkv` in bf16.
  virtual bool attends_in_bf16(const AttentionShape& /*shape*/) const { return false; }
  /// The heads' outputs, shaped as the values, for sequences that lie as for `attention`. They start from `states`
  /// [sequences, value heads, d_key, d_value] and leave theirs there, or start from zeros if that is null.
  virtual Tensor delta_rule(const DeltaInputs& inputs, const std::vector<Index>& offsets, Tensor* states) const = 0;

  /// The codes of fp32 `preactivations` [tokens, d_sae]. A tie goes to the lower id on our kernels, else either way.
  virtual CodeMatrix sparsify(const Tensor& preactivations, const Sparsity& sparsity) const = 0;
  /// The product with `weights` [d_in, d_sae], and then that. It never holds all of a batch's pre-activations.
  virtual Encoder encoder(const Affine& weights, const Sparsity& sparsity, Batches batches) const = 0;
  /// What such an encoder holds.
  virtual Index encoder_bytes(Index d_in, Index d_sae, const Sparsity& sparsity) const = 0;
};

/// The traits of a CPU, whichever kernels it runs.
DeviceTraits host_traits(Index weight_bytes);

/// oneDNN, and kernels of our own.
std::unique_ptr<const Ops> make_cpu_ops(const Device& device);
/// libtorch's kernels, on any of its devices.
std::unique_ptr<const Ops> make_torch_ops(const Device& device);

}  // namespace mechgraph
