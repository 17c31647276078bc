#include "attribute/pipeline/intervention_list.hpp"

#include <cmath>
#include <set>

#include "base/strings.hpp"

namespace mechgraph {

InterventionList::InterventionList(std::string text, const std::vector<Index>& widths, Index positions, Index groups,
                                   std::string option)
    : text_(std::move(text)), option_(std::move(option)) {
  std::string members = lower_case(text_);
  if (const std::size_t sign = members.find_last_of("x*="); sign != std::string::npos) {
    const double amount = parse_number(trim(std::string_view(members).substr(sign + 1))).value_or(NAN);
    if (std::isnan(amount) || std::abs(amount) > 1e9)
      bad_input("--{} {}: after {} comes a number, of at most 1e9", option_, text_, members[sign]);
    is_factor_ = members[sign] != '=';
    amount_ = static_cast<float>(amount);
    members.resize(sign);
  }
  for (const std::string_view member : split(members, ',')) add(trim(member), widths, positions, groups);
}

void InterventionList::add(std::string_view member, const std::vector<Index>& widths, Index positions, Index groups) {
  const auto number = [&](std::string_view part, Index least, Index end, const char* what) {
    const std::optional<Index> value = parse_integer(trim(part));
    if (!value)
      bad_input("--{} {}: expected LAYER:FEATURE, LAYER:FEATURE@POSITION or group:N, but found {:?}", option_, text_,
                member);
    if (*value < least || *value >= end)
      bad_input("--{} {}: there is no {} {}. They go from {} to {}", option_, text_, what, *value, least, end - 1);
    return *value;
  };
  const std::size_t colon = member.find(':');
  const std::string_view head = colon == std::string_view::npos ? "" : trim(member.substr(0, colon));
  const std::string_view tail = member.substr(colon + 1);
  if (head == "group") {
    if (groups == 0) bad_input("--{} {}: there are no groups with --groups 0", option_, text_);
    groups_.push_back(number(tail, 0, groups, "group"));
    return;
  }
  const Index layer = number(head, 0, std::ssize(widths), "layer");
  const std::size_t at = tail.find('@');
  features_.push_back({layer, number(tail.substr(0, at), 0, widths[layer], "feature")});
  if (at != std::string_view::npos)
    features_.back().position = number(tail.substr(at + 1), -positions, positions, "position");
}

Intervention InterventionList::clamps(const AttributionGraph& active, const std::vector<AskedGroup>& groups) const {
  std::set<FeaturePlace> chosen;
  for (const auto& [layer, feature, position] : features_) {
    if (position) chosen.insert({layer, (*position + active.positions) % active.positions, feature});
    for (Index each = 0; each < active.positions && !position; ++each) {
      if (active.find_feature(layer, each, feature).size() > 0) chosen.insert({layer, each, feature});
    }
  }
  for (const AskedGroup& group : groups) chosen.insert(group.features.begin(), group.features.end());
  Intervention all;
  for (const auto [layer, position, feature] : chosen) {
    const Range found = active.find_feature(layer, position, feature);
    if (!is_factor_ || found.size() > 0)
      all.push_back({layer, position, feature, is_factor_ ? amount_ * active.nodes[found.begin].value : amount_});
  }
  return all;
}

}  // namespace mechgraph
