#pragma once

#include "engine/compute/ops.hpp"

namespace mechgraph {

/// Attention with explicit patterns, and its backward pass, on any device. All sequences are padded to the longest, so
/// their lengths should be alike. Everything is fp32.
class TapedAttention {
 public:
  /// Each is [sequences, heads, longest, ...].
  struct Record {
    Tensor queries, keys, values, pattern;
  };

  /// The offsets are those of `Ops::attention`. `skipped` is empty, or says for each sequence how many of its first
  /// tokens are left out. They are not among the tokens below.
  TapedAttention(const AttentionShape& spec, const std::vector<Index>& offsets, const std::vector<Index>& skipped,
                 const Device& device);

  /// From [tokens, heads + 2 kv_heads, d_head] to [tokens, heads, d_head]. Skipped tokens have their keys and values in
  /// `earlier`, which is null if there are none. A pattern that the record already has is used as it is.
  Tensor forward(const Tensor& qkv, const Tensor& sinks, Record& record, const Record* earlier) const;
  /// From the gradient of that output to the gradient of its input. Both have a first dimension for the targets.
  /// Through a frozen pattern, only the values get a gradient.
  Tensor backward(const Record& record, const Tensor& gradient, bool is_frozen) const;

 private:
  /// From [..., tokens, heads, d_head] to [..., sequences, heads, longest, d_head], with zeros as the padding.
  Tensor padded(const Tensor& rows) const;
  Tensor unpadded(const Tensor& rectangle) const;

  AttentionShape spec_;
  Index sequences_;
  Index longest_ = 0;
  /// Each token's place among [sequences x longest].
  Tensor slots_;
  /// [sequences, 1, longest, 1]: 1 for a skipped token, and else 0.
  Tensor is_skipped_;
  /// [longest, longest]: 0 where a query sees a key, and -infinity elsewhere.
  Tensor bias_;
};

}  // namespace mechgraph
