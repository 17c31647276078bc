#pragma once

#include "features/kernels/dictionary_map.hpp"

namespace mechgraph {

inline constexpr const char* map_format = "mechgraph.map";

// Neither call is collective.
void write_map(const Target& target, const DictionaryMap& map, const std::string& fingerprint);
/// Without the kernel matrix. Refuses a map of other features than those of `graphs`.
DictionaryMap read_map(const Path& path, const GraphFile& graphs);

}  // namespace mechgraph
