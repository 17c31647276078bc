#pragma once

#include "features/kernels/dictionary_map.hpp"

namespace mechgraph {

inline constexpr const char* map_format = "mechgraph.map";

/// The fingerprints of the files that gave a map's groups their names.
struct NamingFiles {
  std::string profiles, motifs;

  static NamingFiles of(const Hdf5Reader& map) {
    return {map.text_attribute("named_from").value_or(""), map.text_attribute("motifs_from").value_or("")};
  }
  bool operator==(const NamingFiles&) const = default;
};

// Neither `write_map` nor `read_map` is collective.
void write_map(const Target& target, const DictionaryMap& map, const std::string& fingerprint,
               const NamingFiles& named_from);
/// Reads all but the kernel matrix and the reasons. Refuses a map of other features than those of `graphs`.
DictionaryMap read_map(const Path& path, const GraphFile& graphs);
/// The `DictionaryMap::reasons` of these rows. Empty if the map has none.
std::vector<MapEntry> read_reasons(const Path& path, Range rows);
/// Picks from the result of `read_reasons` those of the neighbour at `place` in the rows' lists, without padding.
std::vector<MapEntry> reasons_at(const std::vector<MapEntry>& reasons, Index place);

}  // namespace mechgraph
