#include "engine/compute/delta_rule.hpp"

#include <ATen/Context.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/linalg_solve_triangular.h>

#include <array>
#include <limits>
#include <numeric>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// The columns of a state do not depend on each other. This many of them stay in the first cache.
constexpr Index strip_width = 64;
using Strip = std::array<float, strip_width>;

/// One token's step on a strip of a state, whose rows go with the dimensions of the key. `values` becomes the output.
void delta_step(Strip* state, const float* query, const float* key, Index d_key, float decay, float strength,
                Strip& values) {
  vectorized([=, &values](auto /*lanes*/) {
    Strip correction{};
    for (Index i = 0; i < d_key; ++i) {
#pragma omp simd
      for (Index c = 0; c < strip_width; ++c) correction[c] += key[i] * state[i][c];
    }
    for (Index c = 0; c < strip_width; ++c) correction[c] = strength * (values[c] - decay * correction[c]);
    Strip output{};
    for (Index i = 0; i < d_key; ++i) {
      const float own_key = key[i];
      const float own_query = query[i];
#pragma omp simd
      for (Index c = 0; c < strip_width; ++c) {
        state[i][c] = decay * state[i][c] + own_key * correction[c];
        output[c] += own_query * state[i][c];
      }
    }
    values = output;
  });
}

/// The tokens of one chunk, [sequences, value heads, tokens, ...], change `state`. Returns their outputs.
Tensor delta_chunk(const DeltaInputs& chunk, Tensor& state) {
  const Tensor decayed = chunk.log_decays.cumsum(2);
  const Index length = decayed.size(2);
  const Tensor later = decayed.new_full({length, length}, -std::numeric_limits<float>::infinity()).triu(1);
  // What is left at one token of what an earlier token wrote.
  const Tensor left = decayed.sub(decayed.mT()).add(later).exp();
  const Tensor keys = chunk.keys.mul(chunk.strengths);
  // Each correction depends on those before it in the chunk, which makes a triangular system.
  const Tensor corrections =
      at::linalg_solve_triangular(keys.matmul(chunk.keys.mT()).mul(left),
                                  chunk.values.mul(chunk.strengths).sub(keys.mul(decayed.exp()).matmul(state)),
                                  /*upper=*/false, /*left=*/true, /*unitriangular=*/true);
  const Tensor outputs = chunk.queries.mul(decayed.exp())
                             .matmul(state)
                             .add(chunk.queries.matmul(chunk.keys.mT()).mul(left).matmul(corrections));
  const Tensor whole = decayed.narrow(2, length - 1, 1);
  state = state.mul(whole.exp()).add(chunk.keys.mul(whole.sub(decayed).exp()).mT().matmul(corrections));
  return outputs;
}

}  // namespace

Tensor cpu_delta_rule(const DeltaInputs& inputs, const std::vector<Index>& offsets, Tensor* states) {
  const Index key_heads = inputs.keys.size(1);
  const Index d_key = inputs.keys.size(2);
  const Index heads = inputs.values.size(1);
  const Index d_value = inputs.values.size(2);
  const Index strips = ceil_div(d_value, strip_width);
  const Tensor queries = inputs.queries.contiguous();
  const Tensor keys = inputs.keys.contiguous();
  // The limit keeps the state away from denormal numbers, which are slow.
  const Tensor decays = inputs.log_decays.clamp_min(-40).exp_().contiguous();
  const Tensor strengths = inputs.strengths.contiguous();
  Tensor outputs = inputs.values.clone(at::MemoryFormat::Contiguous);
  const std::array given{elements<float>(queries), elements<float>(keys), elements<float>(decays),
                         elements<float>(strengths)};
  auto* const all_values = outputs.data_ptr<float>();
  float* const all_states = states == nullptr ? nullptr : states->data_ptr<float>();
#pragma omp parallel for schedule(dynamic)
  for (Index task = 0; task < (std::ssize(offsets) - 1) * heads * strips; ++task) {
    const Index sequence = task / strips / heads;
    const Index head = task / strips % heads;
    const Index first = task % strips * strip_width;
    const Index columns = std::min(strip_width, d_value - first);
    const auto stored = [&](Index row) { return all_states + (task / strips * d_key + row) * d_value + first; };
    std::vector<Strip> state(d_key);
    for (Index i = 0; all_states != nullptr && i < d_key; ++i) std::copy_n(stored(i), columns, state[i].begin());
    for (Index token = offsets[sequence]; token < offsets[sequence + 1]; ++token) {
      const Index key = (token * key_heads + head * key_heads / heads) * d_key;
      const Index own = token * heads + head;
      Strip values{};
      std::copy_n(all_values + own * d_value + first, columns, values.begin());
      delta_step(state.data(), &given[0][key], &given[1][key], d_key, given[2][own], given[3][own], values);
      std::copy_n(values.begin(), columns, all_values + own * d_value + first);
    }
    for (Index i = 0; all_states != nullptr && i < d_key; ++i) std::copy_n(state[i].begin(), columns, stored(i));
  }
  return outputs;
}

Tensor torch_delta_rule(const DeltaInputs& inputs, const std::vector<Index>& offsets, Tensor* states) {
  const at::NoTF32Guard in_fp32;
  const Index tokens = inputs.values.size(0);
  const Index heads = inputs.values.size(1);
  const auto on_device = [&](const std::vector<Index>& numbers) {
    return to_tensor(numbers, {}).to(inputs.values.device());
  };
  const auto length_of = [&](Index sequence) { return offsets[sequence + 1] - offsets[sequence]; };
  // With the longest first, the sequences that reach a chunk are the first ones.
  std::vector<Index> order(offsets.size() - 1);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), length_of);
  Tensor state = states == nullptr
                     ? inputs.values.new_zeros({std::ssize(order), heads, inputs.keys.size(2), inputs.values.size(2)})
                     : states->index_select(0, on_device(order));
  // One more token, of zeros, is the padding: it neither decays nor corrects.
  std::vector<Tensor> padded;
  for (const Tensor& x :
       {inputs.queries, inputs.keys, inputs.values, inputs.log_decays.unsqueeze(2), inputs.strengths.unsqueeze(2)})
    padded.push_back(at::constant_pad_nd(x, {0, 0, 0, 0, 0, 1}));

  std::vector<Tensor> outputs;
  std::vector<Index> slot_of_token(tokens);
  for (Index first = 0, slots = 0; first < length_of(order.front()); first += 64) {
    const Index length = std::min<Index>(64, length_of(order.front()) - first);
    const Index reaching = std::ranges::count_if(order, [&](Index sequence) { return length_of(sequence) > first; });
    std::vector<Index> rows(reaching * length, tokens);
    for (Index slot = 0; slot < reaching * length; ++slot) {
      const Index sequence = order[slot / length];
      if (const Index token = offsets[sequence] + first + slot % length; token < offsets[sequence + 1]) {
        rows[slot] = token;
        slot_of_token[token] = slots + slot;
      }
    }
    slots += reaching * length;
    const auto chunk_of = [&, places = on_device(rows)](const Tensor& x) {
      return x.index_select(0, places)
          .repeat_interleave(heads / x.size(1), 1)
          .unflatten(0, {reaching, length})
          .transpose(1, 2);
    };
    state = state.narrow(0, 0, reaching);
    outputs.push_back(delta_chunk({chunk_of(padded[0]), chunk_of(padded[1]), chunk_of(padded[2]), chunk_of(padded[3]),
                                   chunk_of(padded[4])},
                                  state)
                          .transpose(1, 2)
                          .flatten(0, 1));
    if (states != nullptr) states->index_copy_(0, on_device({order.begin(), order.begin() + reaching}), state);
  }
  return at::cat(outputs).index_select(0, on_device(slot_of_token));
}

}  // namespace mechgraph
