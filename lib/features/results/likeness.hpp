#pragma once

#include <cmath>
#include <map>
#include <vector>

#include "base/typed_json.hpp"
#include "base/writing.hpp"

namespace mechgraph {

inline constexpr const char* neighbors_format = "mechgraph.neighbors";

/// Three ways in which two features are alike. NaN stands for one that is not known.
struct Likeness {
  float role_similarity = NAN;
  float correlation = NAN;
  float decoder_cosine = NAN;
};
MECHGRAPH_JSON(Likeness, role_similarity, correlation, decoder_cosine)

/// `all` has, by kernel, a `Likeness` for each neighbour of each row of its map. Not collective.
void write_likeness(const Target& target, const std::map<std::string, std::vector<Likeness>>& all,
                    const std::string& fingerprint);

/// The likeness of each neighbour of these rows. Without such a file, nothing is known.
std::vector<Likeness> read_likeness(const Path& path, const std::string& kernel, Range rows);

}  // namespace mechgraph
