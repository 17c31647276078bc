#include "report/findings/contrast_report.hpp"

#include "features/contrast/result.hpp"
#include "job/migrate/results.hpp"
#include "report/site/report.hpp"

namespace mechgraph {
namespace {

Json passages_of(const std::vector<DescribedContext>& examples) {
  Json passages = Json::array();
  for (const DescribedContext& each : examples)
    passages.push_back({each.before, each.at, each.after, fmt::format("{:.3g}", each.activation), source_of(each)});
  return passages;
}

/// For web/contrast.js. `run_page` is the address of the run's report, or empty.
Json view_of(const Contrast& contrast, const std::vector<Difference>& differences, const std::string& what,
             const std::string& run_page) {
  Json rows = Json::array();
  for (const Difference& each : differences) {
    rows.push_back({{"title", fmt::format("{} {}", what, each.id)},
                    {"href", run_page.empty() ? "" : fmt::format("{}#/{}/{}", run_page, what, each.id)},
                    {"meaning", each.meaning()},
                    {"shares", {each.surer().share, each.surer().share_against}},
                    {"figures", fmt::format("fires {}; odds ratio {}, q {}", each.by_strong ? "strongly" : "at all",
                                            each.surer().odds_text(), each.q_text())},
                    {"examples", Json::array({passages_of(each.examples), passages_of(each.examples_against)})}});
  }
  return {{"sides", Json::array({contrast.side.name, contrast.against.name})}, {"rows", rows}};
}

void add_page(Report& report, const Contrast& contrast, const Findings& found, const std::string& what,
              const std::string& title, const std::string& run_page) {
  Page page(report, title, fmt::format("{} against {}", contrast.side.name, contrast.against.name));
  page.append(contrast_overview(contrast));
  page.text(fmt::format(
      "A bar is the share of a side's documents in which {} fires: at all, or strongly, which is above {:.0f}% of its "
      "highest activation. The surest differences come first. {}",
      what == "family" ? "a feature of the family" : "the feature", 100 * contrast.strong,
      contrast.paired ? "An example is from a document in which only that side does so."
                      : "The examples are drawn at random from each side's strong activations, as far as it has any."));
  for (const auto& [side, differences] :
       {std::pair{&contrast.side, &found.top}, {&contrast.against, &found.top_against}}) {
    page.heading("Commoner in " + side->name);
    differences->empty() ? page.text("None.")
                         : page.view("differences", view_of(contrast, *differences, what, run_page));
  }
  page.finish();
  report.link(title, page.route());
}

}  // namespace

Path write_contrast_report(const ResultFolder& folder, OwnFiles& out, const Path& place) {
  const auto contrast = read_result<Contrast>(folder.summary());
  Report report(out, place);
  const std::string run_page = contrast.run ? report.address_of_report(folder.root / contrast.run.value()) : "";
  add_page(report, contrast, contrast.features, "feature", "Features", run_page);
  if (contrast.families) add_page(report, contrast, contrast.families.value(), "family", "Families", run_page);
  return report.finish();
}

}  // namespace mechgraph
