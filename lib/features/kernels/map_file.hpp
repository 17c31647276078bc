#pragma once

#include "features/kernels/dictionary_map.hpp"

namespace mechgraph {

inline constexpr const char* map_format = "mechgraph.map";

// Neither call is collective.
/// `named_from` is the fingerprint of the profiles that gave the families their names.
void write_map(const Target& target, const DictionaryMap& map, const std::string& fingerprint,
               const std::string& named_from);
/// Without the kernel matrix. Refuses a map of other features than those of `graphs`.
DictionaryMap read_map(const Path& path, const GraphFile& graphs);

}  // namespace mechgraph
