#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// A strong activation of a feature.
struct Event {
  Index position;  ///< in the whole corpus
  float value;

  bool operator==(const Event&) const = default;
};

struct Node {
  TokenId token;
  std::int32_t count;

  bool operator==(const Node&) const = default;
};

/// An edge between two of the graph's nodes, with a < b.
struct Edge {
  std::int32_t a;
  std::int32_t b;
  std::int32_t weight;
  /// How many of the pairs of positions that `weight` counts have a before b.
  std::int32_t forward;

  bool operator==(const Edge&) const = default;
};

/// Where a token stands relative to an event: at offset 0, -1 or +1, or further left or right in the window.
enum class Role : std::int32_t { at, previous, next, before, after };
inline constexpr std::array<std::string_view, 5> role_names{"at", "previous", "next", "before", "after"};

inline std::string_view name_of(Role role) {
  return role_names.at(static_cast<std::size_t>(role));
}

struct RoleEdge {
  Role role;
  TokenId token;
  float score;

  bool operator==(const RoleEdge&) const = default;
};

/// One feature's co-occurrence graph and role graph. docs/methods.md defines both.
struct FeatureGraph {
  FeatureId id = 0;
  /// The share of positions where the feature is nonzero.
  double fraction = 0;
  std::vector<Event> events;    ///< by position
  std::vector<Node> nodes;      ///< by falling count, then by token id
  std::vector<Edge> edges;      ///< by a, then b
  std::vector<RoleEdge> roles;  ///< by role, then by falling score, then by token id

  bool operator==(const FeatureGraph&) const = default;
};

/// Which of a graph's lists are needed. The edges come with their nodes.
struct GraphLists {
  bool events = false, nodes = false, edges = false, roles = false;
};
inline constexpr GraphLists all_lists{true, true, true, true};

/// The most whole graphs that are held in memory at a time.
inline constexpr Index graphs_per_batch = 1024;

}  // namespace mechgraph
