#include "engine/compute/screened_encoder.hpp"

#include <ATen/ops/linalg_vector_norm.h>

#include "base/simd.hpp"
#include "engine/compute/share_out.hpp"
#include "engine/compute/sparsify.hpp"

namespace mechgraph {
namespace {

constexpr Index screened_features = 256;

/// Whether the screen's product is a `SevenBitMatrix`'s, and not oneDNN's.
bool screens_in_seven_bits() {
  return !onednn_supports(at::kChar) && simd_lanes() == 8;
}

/// Rows rounded to whole numbers up to `largest`, each on a grid of its own. For a `SevenBitMatrix`, no run gets longer
/// than `longest_run`. The vectors have an entry for each row.
struct Quantized {
  Quantized(const Tensor& rows, Index largest, double longest_run) {
    Tensor step = rows.abs().amax(1, /*keepdim=*/true).div(largest).clamp_min(std::numeric_limits<float>::min());
    if (screens_in_seven_bits())
      step = step.mul(SevenBitMatrix::longest_runs(rows.div(step)).div(longest_run).clamp_min(1));
    const Tensor whole = rows.div(step).round_();
    values = whole.to(at::kChar);
    steps = to_vector<float>(step);
    lengths = to_vector<float>(at::linalg_vector_norm(rows, 2, 1));
    errors = to_vector<float>(at::linalg_vector_norm(whole.mul_(step).sub_(rows), 2, 1));
  }

  Tensor values;
  std::vector<float> steps, lengths, errors;
};

/// A pre-activation is at most token.step x feature.step x product + token.error x feature.length + token.length x
/// feature.error + bias.
struct TokenTerms {
  float step, length, error;
};
struct FeatureTerms {
  const float *steps, *lengths, *errors, *biases;
};

void bound_int8_products(std::span<float> values, TokenTerms token, FeatureTerms features) {
  vectorized([=](auto /*lanes*/) {
#pragma omp simd
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float margin = token.error * features.lengths[i] + token.length * features.errors[i];
      values[i] = (values[i] * features.steps[i] * token.step + margin) + features.biases[i];
    }
  });
}

void bound_fp32_products(std::span<float> values, float rounding, FeatureTerms features) {
  vectorized([=](auto /*lanes*/) {
#pragma omp simd
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = (values[i] + rounding * features.lengths[i]) + features.biases[i];
    }
  });
}

/// What gives a token's exact pre-activations.
struct ExactTerms {
  const float *input, *rows, *biases;
  Index d_in;
};

void compute_values(std::span<Activation> features, ExactTerms terms) {
  vectorized([=](auto /*lanes*/) {
    for (std::size_t i = 0; i < features.size(); ++i) {
      // The rows lie anywhere in memory.
      const float* const next = terms.rows + features[std::min(i + 1, features.size() - 1)].feature * terms.d_in;
      for (Index at = 0; at < terms.d_in; at += max_lanes) __builtin_prefetch(next + at);
      const FeatureId id = features[i].feature;
      features[i].value = simd_dot(terms.input, terms.rows + id * terms.d_in, terms.d_in) + terms.biases[id];
    }
  });
}

/// Finds a token's code from upper bounds that arrive a tile at a time.
class ScreenedToken {
 public:
  ScreenedToken(std::optional<Index> top_k, ExactTerms exact) : top_k_(top_k), exact_(exact), code_(top_k) {}

  /// Returns how many features it computed.
  Index add(std::span<const float> bounds, FeatureId first) {
    add_exceeding(bounds, first, code_.threshold(), pending_);
    if (!top_k_) return settle(0);
    // Most of TopK's candidates are outdone by later ones, so they wait.
    return std::ssize(pending_) >= 16 * *top_k_ ? settle(12 * *top_k_) : 0;
  }

  void finish(SparseCodes& codes) {
    settle(0);
    code_.finish(codes);
  }

 private:
  /// Computes the candidates with the highest bounds, which raises the threshold, until few enough are left.
  Index settle(Index left) {
    Index computed = 0;
    while (std::ssize(pending_) > left) {
      const Index count = top_k_ ? std::min(std::max(*top_k_, computed), std::ssize(pending_)) : std::ssize(pending_);
      const auto highest = pending_.end() - count;
      if (highest != pending_.begin()) std::ranges::nth_element(pending_, highest, {}, &Activation::value);
      compute_values(std::span(highest, pending_.end()), exact_);
      code_.add(std::span(highest, pending_.end()));
      pending_.erase(highest, pending_.end());
      // A bound that equals the threshold may still win by its id.
      std::erase_if(pending_, [&](const Activation& bound) { return bound.value < code_.threshold(); });
      computed += count;
    }
    return computed;
  }

  std::optional<Index> top_k_;
  ExactTerms exact_;
  TokenSparsifier code_;
  std::vector<Activation> pending_;
};

}  // namespace

bool ScreenedEncoder::pays(Index d_in, Index d_sae, std::optional<Index> top_k, Precision precision) {
  // TopK computes about 20 k features, however wide it is. Against bf16, int8 saves only a third as much time.
  // Against int16 it saves half as much.
  const Index least = precision == Precision::bf16 && onednn_supports(at::kBFloat16)
                          ? 2048 * top_k.value_or(32)
                          : (precision == Precision::int16 ? 1024 : 512) * top_k.value_or(1);
  // Without VNNI the bound is looser, and the product saves less. Past that length, a sum could overflow 32 bits.
  return (onednn_supports(at::kChar) || simd_lanes() == 8) && d_in <= 1 << 16 &&
         d_sae >= least * (onednn_supports(at::kChar) ? 1 : 4);
}

ScreenedEncoder::ScreenedEncoder(const Tensor& weight, const Tensor& bias, std::optional<Index> top_k)
    : top_k_(top_k), rows_(weight.new_empty({weight.size(1), weight.size(0)})), biases_(to_vector<float>(bias)) {
  prefer_huge_pages(rows_.data_ptr(), rows_.nbytes());
  const Index tiles = ceil_div(weight.size(1), screened_features);
  screens_in_seven_bits() ? narrow_tiles_.resize(tiles) : tiles_.resize(tiles);
  for (std::vector<float>* each : {&steps_, &lengths_, &errors_}) each->resize(weight.size(1));
  share_out(tiles, [&](Index number) {
    const Index first = number * screened_features;
    const Tensor rows = rows_.slice(0, first, first + screened_features);
    rows.copy_(weight.slice(1, first, first + screened_features).contiguous().t());
    const Quantized tile(rows, onednn_supports(at::kChar) ? 127 : SevenBitMatrix::largest_weight,
                         SevenBitMatrix::longest_weight_run);
    if (screens_in_seven_bits()) {
      narrow_tiles_[number] = SevenBitMatrix(tile.values);
    } else {
      tiles_[number] = PackedMatrix(tile.values.t());
    }
    std::ranges::copy(tile.steps, &steps_[first]);
    std::ranges::copy(tile.lengths, &lengths_[first]);
    std::ranges::copy(tile.errors, &errors_[first]);
  });
}

SparseCodes ScreenedEncoder::encode(const Tensor& inputs) const {
  const Index tokens = inputs.size(0);
  const Index d_in = inputs.size(1);
  const Quantized rounded(inputs, 127, SevenBitMatrix::longest_input_run);
  const Tensor narrow_operand = tiles_.empty() ? SevenBitMatrix::operand_of(rounded.values) : Tensor();
  // Times |x| |w|, this covers all rounding in fp32: of two sums of d_in terms, and of the bound itself.
  const auto rounding = static_cast<float>((2 * d_in + 32) * 0x1p-24);

  std::vector<ScreenedToken> candidates;
  candidates.reserve(tokens);
  for (Index token = 0; token < tokens; ++token) {
    candidates.emplace_back(
        top_k_, ExactTerms{inputs.data_ptr<float>() + token * d_in, rows_.data_ptr<float>(), biases_.data(), d_in});
  }
  Buffer buffer(Device{}, at::kFloat);
  Index computed = 0;
  for (Index first = 0; first < rows_.size(0); first += screened_features) {
    const Index width = std::min(screened_features, rows_.size(0) - first);
    const Tensor products = buffer.view({tokens, width});
    // Inputs with a few huge dimensions round so badly that little is ruled out. Then fp32 is the cheaper screen.
    const bool in_int8 = computed <= tokens * (first / 8 + 16 * top_k_.value_or(8));
    if (in_int8 && tiles_.empty()) {
      narrow_tiles_[first / screened_features].multiply(narrow_operand, products);
    } else if (in_int8) {
      tiles_[first / screened_features].multiply(rounded.values, {}, products, Epilogue::none);
    } else {
      onednn_multiply(inputs, rows_.narrow(0, first, width).t(), products, Epilogue::none);
    }
    const FeatureTerms features{&steps_[first], &lengths_[first], &errors_[first], &biases_[first]};
    const std::span<float> all = elements<float>(products);
    for (Index token = 0; token < tokens; ++token) {
      const std::span<float> values = all.subspan(token * width, width);
      const float length = rounded.lengths[token];
      const float error = rounded.errors[token];
      if (in_int8) {
        bound_int8_products(values, {rounded.steps[token], length + error, error + rounding * length}, features);
      } else {
        bound_fp32_products(values, rounding * length, features);
      }
      computed += candidates[token].add(values, static_cast<FeatureId>(first));
    }
  }
  SparseCodes codes;
  for (ScreenedToken& token : candidates) token.finish(codes);
  return codes;
}

}  // namespace mechgraph
