#pragma once

#include "features/kernels/dictionary_map.hpp"

namespace mechgraph {

inline constexpr const char* map_format = "mechgraph.map";

// Neither call is collective.
void write_map(const Path& path, const DictionaryMap& map, const std::string& fingerprint);
/// Without the kernel matrix.
DictionaryMap read_map(const Path& path);

}  // namespace mechgraph
