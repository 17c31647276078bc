#pragma once

#include "engine/spec/architecture.hpp"

namespace mechgraph {

/// Refuses, by name, any family or setting that would be computed wrongly.
Architecture read_architecture(const Path& config_json);

}  // namespace mechgraph
