#pragma once

#include <string>

#include "attribution/graph/intervention.hpp"
#include "attribution/groups/grouped_graph.hpp"

namespace mechgraph {

/// One value of --intervene: features and groups, parted by commas, and then perhaps xFACTOR or =VALUE.
class InterventionList {
 public:
  /// `widths` has each layer's number of features, and `positions` is the length of the shortest prompt.
  InterventionList(std::string text, const std::vector<Index>& widths, Index positions);

  const std::string& text() const { return text_; }
  /// `active` has all of the prompt's features. A feature without a position is taken wherever it is active, and one
  /// that is not active cannot be scaled. So the result may be empty.
  Intervention clamps(const AttributionGraph& active, const GroupedGraph& grouped) const;

 private:
  struct Member {
    Index layer, feature;
    /// Negative from the end.
    std::optional<Index> position;
  };

  void add(std::string_view member, const std::vector<Index>& widths, Index positions);

  std::string text_;
  std::vector<Member> features_;
  std::vector<Index> groups_;
  bool is_factor_ = true;
  float amount_ = 0;
};

}  // namespace mechgraph
