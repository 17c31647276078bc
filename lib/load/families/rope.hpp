#pragma once

#include "base/json.hpp"
#include "engine/spec/architecture.hpp"

namespace mechgraph {

/// What a config's rotation has where it does not say: the share of a head that turns, and the base of the frequencies.
struct RopeDefaults {
  double share = 1;
  double base = 10'000;
};

/// The settings of the rotation, under their newer name or their older one.
JsonFields rope_settings(const JsonFields& config);

/// Plain, linear, llama3, yarn, proportional, or longrope within its first context.
RotarySpec read_rope(const JsonFields& config, const JsonFields& rope, Index d_head, RopeDefaults usual);
/// Reads the one rotation that all blocks share. Only with a `usual_share` may a part of a head stay still.
RotarySpec read_one_rope(const JsonFields& config, Index d_head, double usual_base = 10'000,
                         std::optional<double> usual_share = {});
/// For a model whose blocks with a window have a rotation of their own. Older configs scale only that of the others.
void read_rope_by_window(Architecture& model, const JsonFields& config, RopeDefaults full, RopeDefaults sliding);

/// The positions that a model was first trained on, before its rotation was stretched.
Index first_context_of(const JsonFields& config, const JsonFields& rope);
std::string rope_type_of(const JsonFields& rope);

}  // namespace mechgraph
