#include "features/queries/show_text.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "base/strings.hpp"
#include "features/queries/contexts.hpp"
#include "io/table.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

constexpr std::size_t tokens_per_role = 8;
constexpr Index members_listed = 40;

std::string whole_percent(const Json& share) {
  return fmt::format("{:.0f}%", 100 * share.get<double>());
}

/// The first of a list, each as `describe` gives it.
template <typename Describe>
std::string listed(const Json& list, Index count, const Describe& describe) {
  std::vector<std::string> items;
  for (const Json& item : list | std::views::take(count)) items.push_back(describe(item));
  return fmt::to_string(fmt::join(items, ", "));
}

std::string token_shares(const Json& tokens, Index count) {
  return listed(tokens, count, [](const Json& token) {
    return fmt::format("{:?} {}", token.at("text").get<std::string>(), whole_percent(token.at("share")));
  });
}

std::string format_profile(const Json& description) {
  std::string text;
  const auto line = [&](std::string_view name, const std::string& content) {
    if (!content.empty()) text += fmt::format("{:<12}{}\n", name, content);
  };
  line("fires on", token_shares(description.at("fires_on"), 6));
  line("in words",
       listed(description.at("words"), 6, [](const Json& word) { return word.at("text").get<std::string>(); }));
  Json labels = Json::array();
  // A label that every document has says nothing.
  std::ranges::copy_if(description.at("labels"), std::back_inserter(labels), [](const Json& label) {
    return label.at("share") >= 0.01 && label.at("share").get<double>() < 0.9999 * label.at("lift").get<double>();
  });
  line("labels", listed(labels, 4, [](const Json& label) {
         return printable(fmt::format("{}={} {} (lift {})", label.at("field").get<std::string>(),
                                      label.at("value").get<std::string>(), whole_percent(label.at("share")),
                                      figure(label.at("lift"), 1)));
       }));
  const Json& logits = description.at("logits");
  const auto effect = [](const Json& token) {
    return fmt::format("{:?} {:+.2f}", token.at("text").get<std::string>(), token.at("value").get<double>());
  };
  if (!logits.is_null()) {
    line("promotes", listed(logits.at("top"), 6, effect));
    line("suppresses", listed(logits.at("bottom"), 6, effect));
  }
  return text.empty() ? "" : "\n" + text;
}

std::string context_lines(const Json& contexts) {
  std::string text;
  for (const Json& context : contexts)
    text += (context.contains("feature") ? fmt::format("  {:>7}  ", context["feature"].dump()) : "  ") +
            format_context_line(context);
  return text;
}

std::string format_ranges(const Json& description) {
  const Json& strongest = description.at("contexts");
  std::string text = strongest.empty() ? "" : "\nstrongest contexts\n" + context_lines(strongest);
  for (const Json& interval : description.at("intervals")) {
    if (interval.at("count") == 0) continue;
    text += fmt::format("\nfrom {:.3g} to {:.3g}: {} activations, on {}\n{}", interval.at("low").get<double>(),
                        interval.at("high").get<double>(), with_commas(interval.at("count")),
                        token_shares(interval.at("fires_on"), 4), context_lines(interval.at("contexts")));
  }
  return text;
}

std::string format_roles(const Json& roles) {
  std::string text = "\nroles\n";
  for (const Role role : {Role::before, Role::previous, Role::at, Role::next, Role::after}) {
    text += fmt::format("  {:<9}", name_of(role));
    const Json& edges = roles.at(name_of(role));
    for (std::size_t i = 0; i < std::min(edges.size(), tokens_per_role); ++i) {
      text += fmt::format(" {:?} {}", edges[i].at("text").get<std::string>(), figure(edges[i].at("score"), 1));
    }
    text += "\n";
  }
  return text;
}

std::string format_neighbors(const Json& description) {
  Table table{{"feature", "similarity", "correlation", "decoder cosine", "what adds most to the similarity"}};
  const bool is_of_roles = description.at("kernel") == role_kernel;
  if (!is_of_roles) table.front().insert(table.front().begin() + 2, "role similarity");
  for (const Json& neighbor : description.at("neighbors")) {
    const auto reason = [](const Json& entry) {
      return fmt::format("{} {}", entry.at("entry").get<std::string>(), figure(entry.at("adds"), 2));
    };
    table.push_back({neighbor.at("feature").dump(), figure(neighbor.at("similarity")),
                     figure(neighbor.at("correlation"), 2), figure(neighbor.at("decoder_cosine"), 2),
                     listed(neighbor.at("shared"), 3, reason)});
    if (!is_of_roles) table.back().insert(table.back().begin() + 2, figure(neighbor.at("role_similarity")));
  }
  return fmt::format("\nneighbours by {}\n{}", description.at("kernel").get<std::string>(),
                     table.size() == 1 ? "  none\n" : format_table(table));
}

std::string family_line(const Json& family, const std::string& more) {
  if (family.at("family") == unassigned) return "unassigned: the resamples of the text do not agree on its family\n";
  return fmt::format("family {}: {} ({} features, stability {}{})\n", family.at("family").dump(),
                     family.at("name").get<std::string>(), with_commas(family.at("size")),
                     figure(family.at("stability"), 2), more);
}

}  // namespace

std::string format_feature(const Json& description) {
  const Json& name = description.at("name");
  std::string text = fmt::format("feature {}{}: active on {:.3g}% of the tokens, {} events, cluster {}\n",
                                 description.at("feature").dump(), name.is_null() ? "" : ", " + name.get<std::string>(),
                                 100 * description.at("fraction").get<double>(), description.at("events").dump(),
                                 description.at("cluster").dump());
  text += family_line(description.at("family"), "; membership " + figure(description.at("membership"), 2));
  text += format_profile(description) + format_ranges(description) + format_roles(description.at("roles")) +
          format_neighbors(description);
  for (const std::string note : description.at("notes")) text += fmt::format("\n{}.\n", note);
  return text;
}

std::string format_family(const Json& description) {
  const Json& members = description.at("members");
  const Json& contexts = description.at("contexts");
  return family_line(description, "") +
         (contexts.empty()
              ? ""
              : "\nits most typical members, each with its strongest context\n" + context_lines(contexts)) +
         fmt::format("\nmembers: {}{}\n", listed(members, members_listed, [](const Json& id) { return id.dump(); }),
                     std::ssize(members) > members_listed ? ", ... (--json lists all)" : "");
}

}  // namespace mechgraph
