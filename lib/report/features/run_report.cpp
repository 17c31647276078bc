#include "report/features/run_report.hpp"

#include "base/strings.hpp"
#include "features/results/run_summary.hpp"
#include "report/features/atlas.hpp"
#include "report/features/comparisons.hpp"
#include "report/features/details.hpp"
#include "report/features/indexes.hpp"
#include "report/features/paper_page.hpp"
#include "report/features/preview.hpp"
#include "report/features/study_pages.hpp"

namespace mechgraph {
namespace {

/// A file of data that only a report without text has.
constexpr const char* without_text_mark = "without-text";

void add_inputs(Page& page, const RunSummary& summary, bool has_text) {
  const RunInputs& inputs = summary.inputs;
  const auto known = [&](const std::string& text) {
    return inputs.are_known() ? text : "not known: the activations were made elsewhere";
  };
  page.facts({{"Dictionary", known(inputs.dictionary.name)},
              {"Model", known(inputs.model.name + " at " + inputs.hook +
                              (inputs.output_hook ? ", predicting " + *inputs.output_hook : ""))},
              {"Corpus", fmt::format("{}{} tokens in {} documents", has_text ? known(inputs.corpus.name) + "; " : "",
                                     with_commas(summary.tokens), with_commas(summary.documents))}});
}

std::vector<std::string> families_card(const Families& families) {
  constexpr double firm_stability = 0.75;
  const std::vector<Index> sizes = group_sizes(families.labels);
  const Index single = std::ranges::count(sizes, 1);
  Index firm = 0;
  for (std::size_t family = 0; family < families.stability.size(); ++family)
    firm += sizes[family] > 1 && families.stability[family] >= firm_stability ? 1 : 0;
  return {
      "Families", with_commas(families.size() - single),
      fmt::format("{}unassigned features: {}", families.stability.empty() ? "" : with_commas(firm) + " of them firm; ",
                  with_commas(single + std::ranges::count(families.labels, unassigned)))};
}

/// Each card is a name, a figure and a remark.
void add_health(Page& page, const RunReader& run) {
  const RunSummary& summary = run.summary;
  const std::string selection = describe_selection(run.graphs.verdicts());
  const std::size_t left_out = selection.find(", ");
  const std::string reading = summary.reading_caveat();
  Table cards{
      {"Explained variance", figure(summary.explained_variance),
       fmt::format("with {:.1f} features active on a token", summary.l0) + (reading.empty() ? "" : "; " + reading)},
      {"Features mapped", fmt::format("{} of {}", with_commas(run.graphs.size()), with_commas(summary.d_sae)),
       left_out == std::string::npos ? "none left out" : "left out: " + selection.substr(left_out + 2)}};
  if (const std::optional<MotifSummary>& motifs = summary.motifs) {
    cards.push_back(
        {"Features with a motif", percentage(static_cast<double>(motifs->explained) / motifs->active),
         fmt::format("of the {} that fire; on held-out text, motifs explain {} of a feature's variance on average",
                     with_commas(motifs->active), percentage(motifs->mean_variance))});
  }
  cards.push_back(families_card(run.map(run.main_kernel()).families));
  page.view("cards", cards);
  page.warning(summary.health_caveat());
  if (!run.vocabulary.is_known())
    page.warning("The activations came without a vocabulary.json, so tokens are shown by id and have no type.");
}

/// For each description: its feature, its text, whether it may name the feature, and lines about it.
Json description_data(const Descriptions& descriptions) {
  Json rows = Json::array();
  for (const Description& each : descriptions.all())
    rows.push_back({each.feature, each.text, each.may_name(), each.byline(), each.score_lines()});
  return rows;
}

void require_other_copy_of_contexts(const RunReader& run) try {
  if (has_contexts(run.folder.report())) run.read_activations();
} catch (const InputError& error) {
  bad_input("{} has the only copy of the contexts, since {}. Write the report without text elsewhere, with --out",
            run.folder.report().string(), error.what());
}

}  // namespace

Options RunReportSettings::options() {
  return join(
      {explanations.options(),
       {paths_option("comparison", comparisons, "a CSV file of `compare` to show"), report_text_option(has_text)}});
}

bool is_without_text(const Path& report) {
  return std::filesystem::exists(report / ReportFiles::data_file(without_text_mark));
}

Path write_run_report(Output& out, const Path& run_folder, const RunReportSettings& settings) {
  const Communicator& comm = out.comm();
  RunReader run = RunReader::open(run_folder, out);
  const bool is_at_home = out.folder() == run_folder;
  const Path folder = is_at_home ? RunFolder::report_folder : "";
  const bool has_text = comm.from_root([&] {
    return settings.has_text.value_or(run.settings.report_text.value_or(!is_without_text(out.folder() / folder)));
  });
  const Explanations imported =
      comm.agreed([&] { return find_explanations(run.folder, run.summary, settings.explanations); });
  if (settings.explanations.is_given()) comm.agree([&] { run.use_explanations(imported); });
  if (!has_text) run.hide_text();
  std::optional<Report> report;
  Json for_script{{"kernels", main_kernel_first(run.settings.kernel.types)},
                  {"main_kernel", run.main_kernel()},
                  {"has_preview", preview_stride(run.graphs.size()) > 1},
                  {"has_text", has_text},
                  {"feature_names", Json::object()}};
  for (const auto& [feature, name] : run.given_names.features())
    for_script["feature_names"][std::to_string(feature)] = name;
  // First all that reads the user's files, and is quick.
  comm.on_root([&] {
    if (!has_text && is_at_home) require_other_copy_of_contexts(run);
    if (!has_text && !settings.comparisons.empty())
      bad_input("a comparison has the families' words, so a report without text cannot show it");
    report.emplace(out.files(), folder);
    if (!has_text) report->files().write_data(without_text_mark, true);
    Page page(*report, "overview", "A map of the dictionary");
    add_health(page, run);
    page.view("atlas", nullptr);
    page.heading("What was run");
    add_inputs(page, run.summary, has_text);
    if (const std::optional<LensFile> lens = LensFile::open(run.folder, run.lens_identity()))
      page.heading("What a feature promotes").append(lens_document(lens->trial()));
    page.finish();
    report->link("Overview", page.route());
    report->link("Map", "map");
    report->link("Families", "family");
    report->link("Duplicates", "duplicates");
    add_paper_page(*report, run);
    // The tables of these pages show the families' words, which are the corpus's text.
    if (has_text) {
      add_study_page(*report, run);
      add_comparison_page(*report, run, settings.comparisons);
    }
    report->files().write_data("explanations", description_data(run.descriptions));
    write_names(run, report->files());
    for_script["neuronpedia"] = imported.id;
  });
  write_atlas(out, folder, run);
  Path page;
  comm.on_root([&] { page = report.value().finish(for_script); });
  return page;
}

}  // namespace mechgraph
