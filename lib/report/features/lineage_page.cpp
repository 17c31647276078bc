#include "report/features/lineage_page.hpp"

#include "features/results/lineage.hpp"
#include "io/set_file.hpp"
#include "job/migrate/results.hpp"
#include "report/features/run_report.hpp"

namespace mechgraph {
namespace {

/// The set's lineage, with the names that the members' reports show now. None unless it is of the set's present runs
/// and families.
std::optional<Lineage> current_lineage(const Path& set, const Path& own_report,
                                       const std::function<Path(const std::string&)>& report_of) {
  const Path file = RunFolder{set}.comparisons() / lineage_file;
  if (!std::filesystem::exists(file)) return std::nullopt;
  auto lineage = read_result<Lineage>(file);
  const std::vector<SetMember> members = read_set(set, run_set_format);
  if (lineage.layers.size() != members.size()) return std::nullopt;
  for (LineageLayer& layer : lineage.layers) {
    if (std::ranges::count(members, layer.run, &SetMember::name) == 0) return std::nullopt;
    RunReader run(set / layer.run);
    if (layer.fingerprint != families_fingerprint(run)) return std::nullopt;
    if (is_without_text((own_report / report_of(layer.run)).lexically_normal())) run.hide_text();
    const std::vector<std::string> names = run.map(run.main_kernel()).families.names;
    for (FollowedFamily& each : layer.families) {
      if (each.family < 0 || each.family >= std::ssize(names)) bad_input("{} is damaged", file.string());
      each.name = names[each.family];
    }
    layer.href = address_of(report_of(layer.run) / "index.html");
  }
  return lineage;
}

}  // namespace

void add_lineage_page(Report& report, const Path& set, const std::function<Path(const std::string&)>& report_of) {
  Page page(report, "layers", "Families across layers");
  if (const std::optional<Lineage> lineage = current_lineage(set, report.files().folder(), report_of)) {
    report.files().write_data("lineage", lineage->layers);
    page.view("lineage", nullptr).heading("By layer").append(describe_lineage(*lineage));
  } else {
    page.text(
        "These runs have not been matched with each other. `mechgraph compare` with the set's folder does that, and "
        "draws this page.");
  }
  page.finish();
  report.link("Across layers", page.route());
}

}  // namespace mechgraph
