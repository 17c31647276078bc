#pragma once

#include <functional>

#include "base/json.hpp"
#include "engine/spec/architecture.hpp"

namespace mechgraph {

// The keys of config.json that several families share.

inline constexpr Index max_layers = 1024;

[[noreturn]] void refuse_setting(const JsonFields& config, std::string_view key, std::string_view supported);
/// Refuses any other value.
void require_setting(const JsonFields& config, std::string_view key, const Json& supported);

Index read_size(const JsonFields& config, std::string_view key, std::optional<Index> fallback = {});
/// At least 1. A missing key has the fallback, and null means none.
std::optional<double> read_limit(const JsonFields& config, std::string_view key, std::optional<double> fallback);
Nonlinearity read_nonlinearity(const JsonFields& config, std::string_view key, const std::string& fallback);

/// Heads that divide the stream between them.
AttentionSpec equal_heads(const JsonFields& config, Index heads, Index d_model);
/// Heads that may share their keys and values, without their rotation.
AttentionSpec read_grouped_heads(const JsonFields& config, std::optional<Index> usual_d_head = {});
/// A gated MLP without a bias, whose width is under `key`.
MlpSpec read_gated_mlp(const JsonFields& config, std::string_view key = "intermediate_size");
/// `width` is the key of an expert's.
ExpertsSpec read_experts(const JsonFields& config, std::string_view width,
                         std::string_view per_token = "num_experts_per_tok");

/// The sizes as all families but GPT-2 name them, with this block in every layer.
Architecture read_model(const JsonFields& config, const BlockSpec& block);
/// The same with RMS norms.
Architecture read_rms_model(const JsonFields& config, const BlockSpec& block, double usual_epsilon = 1e-6);

/// For each block, whether `layer_types` says `special` and not full_attention. `rule` decides if there is no such
/// list.
std::vector<bool> read_layer_types(const JsonFields& config, const std::string& special,
                                   const std::function<bool(Index)>& rule);
/// Gives a window to the blocks that slide. All mixers must be attention.
void read_windows(Architecture& model, const JsonFields& config, std::optional<double> usual_window,
                  const std::function<bool(Index)>& rule);
/// The rule that every `period`th block is full attention.
std::function<bool(Index)> all_but_every(Index period);

}  // namespace mechgraph
