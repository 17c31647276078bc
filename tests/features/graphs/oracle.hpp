#pragma once

// The definitions of docs/methods.md, written as plainly as they are stated there.

#include <algorithm>
#include <cmath>
#include <map>

#include "features/graphs/graph.hpp"
#include "features/graphs/settings.hpp"

namespace mechgraph::oracle {

struct Text {
  std::vector<TokenId> tokens;
  /// The document of each position.
  std::vector<Index> documents;
};

inline std::vector<Event> events(const std::vector<float>& values, const GraphSettings& settings) {
  std::vector<double> sorted;
  std::ranges::copy_if(values, std::back_inserter(sorted), [](float value) { return value != 0; });
  if (sorted.empty()) return {};
  std::ranges::sort(sorted);
  const double place = (sorted.size() - 1) * settings.percentile / 100;
  const double low = sorted[static_cast<Index>(place)];
  const double threshold = low + (place - std::floor(place)) * (sorted[static_cast<Index>(std::ceil(place))] - low);
  std::vector<Event> found;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (values[i] != 0 && values[i] > threshold) found.push_back({i, values[i]});
  }
  std::ranges::stable_sort(found, std::greater(), &Event::value);
  found.resize(std::min<Index>(std::ssize(found), settings.max_events));
  std::ranges::sort(found, {}, &Event::position);
  return found;
}

/// The tokens at offsets `from` to `to` of the events, within their documents.
inline std::map<TokenId, int> counts(const Text& text, const std::vector<Event>& events, Index from, Index to) {
  std::map<TokenId, int> found;
  for (const Event& event : events) {
    for (Index i = std::max<Index>(event.position + from, 0); i <= event.position + to; ++i) {
      if (i < std::ssize(text.tokens) && text.documents[i] == text.documents[event.position]) ++found[text.tokens[i]];
    }
  }
  return found;
}

inline std::vector<RoleEdge> roles(const Text& text, const std::vector<Event>& events, Index window, double power) {
  std::vector<RoleEdge> all;
  const std::vector<Range> offsets{{0, 0}, {-1, -1}, {1, 1}, {-window, -2}, {2, window}};
  const auto weight = [&](const Event& event) { return std::pow(std::max<double>(event.value, 0), power); };
  double total = 0;
  for (const Event& event : events) total += weight(event);
  for (int role = 0; role < 5; ++role) {
    std::map<TokenId, double> seen;
    for (const Event& event : events) {
      for (const auto& [token, c] : counts(text, {event}, offsets[role].begin, offsets[role].end))
        seen[token] += c * (total > 0 ? weight(event) : 1);
    }
    double n = 0;
    for (auto& [token, c] : seen) n += c *= total > 0 ? events.size() / total : 1;
    std::vector<RoleEdge> edges;
    for (const auto& [token, c] : seen) {
      const double p = static_cast<double>(std::ranges::count(text.tokens, token)) / text.tokens.size();
      const double score = std::sqrt(c) * std::log(c / (n * p));
      if (score > 1e-12) edges.push_back({static_cast<Role>(role), token, static_cast<float>(score)});
    }
    std::ranges::stable_sort(edges, std::greater(), &RoleEdge::score);
    all.insert(all.end(), edges.begin(), edges.begin() + std::min<Index>(std::ssize(edges), 64));
  }
  return all;
}

/// The pairs of positions in a window with token a before token b.
inline int pairs_in_order(const Text& text, const Event& event, Index radius, TokenId a, TokenId b) {
  int pairs = 0;
  for (Index offset = -radius; offset < radius; ++offset) {
    if (counts(text, {event}, offset, offset)[a] > 0) pairs += counts(text, {event}, offset + 1, radius)[b];
  }
  return pairs;
}

inline FeatureGraph graph(const Text& text, FeatureId id, const std::vector<float>& values,
                          const GraphSettings& settings) {
  const auto nonzeros = static_cast<double>(values.size() - std::ranges::count(values, 0));
  FeatureGraph found{id, nonzeros / values.size(), events(values, settings)};
  for (const auto& [token, count] : counts(text, found.events, -settings.window, settings.window)) {
    found.nodes.push_back({token, count});
  }
  std::ranges::stable_sort(found.nodes, std::greater(), &Node::count);
  found.nodes.resize(std::min<Index>(std::ssize(found.nodes), settings.top_tokens));
  for (int a = 0; a < std::ssize(found.nodes); ++a) {
    for (int b = a + 1; b < std::ssize(found.nodes); ++b) {
      int weight = 0;
      int forward = 0;
      for (const Event& event : found.events) {
        std::map<TokenId, int> window = counts(text, {event}, -settings.window, settings.window);
        weight += window[found.nodes[a].token] * window[found.nodes[b].token];
        forward += pairs_in_order(text, event, settings.window, found.nodes[a].token, found.nodes[b].token);
      }
      if (weight >= settings.min_cooccurrence) found.edges.push_back({a, b, weight, forward});
    }
  }
  found.roles = roles(text, found.events, settings.window, settings.weight_power);
  return found;
}

}  // namespace mechgraph::oracle
