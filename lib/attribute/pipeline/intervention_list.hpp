#pragma once

#include <string>

#include "attribute/results/graph_results.hpp"
#include "engine/attribution_graph/intervention.hpp"

namespace mechgraph {

/// One value of --intervene: features and groups, parted by commas, and then perhaps xFACTOR or =VALUE.
class InterventionList {
 public:
  /// `widths` has each layer's number of features, and `positions` is the length of the shortest prompt.
  /// `groups` is the most that a graph has, and `option` names the list in errors.
  InterventionList(std::string text, const std::vector<Index>& widths, Index positions, Index groups = 1000,
                   std::string option = "intervene");

  const std::string& text() const { return text_; }
  const std::vector<Index>& groups() const { return groups_; }
  /// `groups` has the members of those that it names. `active` has all of the prompt's features. A feature without a
  /// position is taken wherever it is active, and one that is not active cannot be scaled. So the result may be empty.
  Intervention clamps(const AttributionGraph& active, const std::vector<AskedGroup>& groups) const;

 private:
  struct Member {
    Index layer, feature;
    /// Negative from the end.
    std::optional<Index> position;
  };

  void add(std::string_view member, const std::vector<Index>& widths, Index positions, Index groups);

  std::string text_, option_;
  std::vector<Member> features_;
  std::vector<Index> groups_;
  bool is_factor_ = true;
  float amount_ = 0;
};

}  // namespace mechgraph
