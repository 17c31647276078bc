#pragma once

#include <array>

#include "io/newer_options.hpp"

namespace mechgraph {

/// The options that a search's config.ini of format version 1 lacks.
inline constexpr std::array<NewerOption, 10> newer_search_options{{{"discogp.beta2", "0.999"},
                                                                   {"twins", "false"},
                                                                   {"discogp.patience", "0"},
                                                                   {"max-overlap", "none"},
                                                                   {"polish", "false"},
                                                                   {"discogp.node-weight", "0"},
                                                                   {"discogp.freeze", "never"},
                                                                   {"discogp.skip-completeness", "false"},
                                                                   {"acdc.blocks", "false"},
                                                                   {"edge-pruning.edges", "auto"}}};

}  // namespace mechgraph
