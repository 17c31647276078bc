#include "base/strings.hpp"
#include "features/graphs/vocabulary.hpp"
#include "features/kernels/kernels.hpp"
#include "features/studies/results/results.hpp"
#include "job/document/chart.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

using Mark = Series::Mark;
using Scale = Axis::Scale;

std::string shown(const std::optional<ValueSpread>& spread, int decimals = 3) {
  return spread ? fmt::format("{} ± {}", figure(spread->mean, decimals), figure(spread->std, decimals)) : "unknown";
}

std::string shown(const Estimate& value) {
  return fmt::format("{} ({} to {})", figure(value.estimate), figure(value.low), figure(value.high));
}

Series::Point point_at(double x, double value) {
  return {x, value};
}

Series::Point point_at(double x, const std::optional<ValueSpread>& spread) {
  return spread ? Series::Point{x, spread->mean, {{spread->min, spread->max}}} : Series::Point{x, NAN};
}

Series::Point point_at(double x, const Estimate& value) {
  return {x, value.estimate, {{value.low, value.high}}};
}

/// A point for each kernel.
template <typename Entry, typename Value>
Series across_kernels(const ByKernel<Entry>& study, std::string name, Mark mark, const Value& value) {
  Series series{std::move(name), mark};
  for (const std::string& kernel : study.order)
    series.points.push_back(point_at(std::ssize(series.points), std::invoke(value, study.kernels.at(kernel))));
  return series;
}

Series floor_line(double floor, Index categories) {
  return {"floor", Mark::dashes, {{-0.5, floor}, {categories - 0.5, floor}}, ink};
}

/// Gives the chart a series for each kernel, with a point for each of its `rows`.
template <typename Entry, typename Row, typename Value, typename Name>
Chart along_rows(Chart chart, const ByKernel<Entry>& study, std::vector<Row> Entry::* rows, Value Row::* value,
                 const Name& name_of) {
  for (const std::string& kernel : study.order) {
    Series& series = chart.series.emplace_back(kernel, Mark::dots);
    for (const Row& row : study.kernels.at(kernel).*rows) {
      if (series.points.size() == chart.x.categories.size()) chart.x.categories.push_back(name_of(row));
      series.points.push_back(point_at(std::ssize(series.points), row.*value));
    }
  }
  return chart;
}

void add_study(Document& document, const BaselinesStudy& study, Index /*features*/) {
  Table at_seed{{"kernel", "symbolic", "alphabetic", "numeric", "mixed", "overall"}};
  Table over_seeds{{"kernel", "overall", "alphabetic", "ARI against wl-binned"}};
  for (const std::string& name : study.order) {
    const BaselineOfKernel& entry = study.kernels.at(name);
    at_seed.push_back({name});
    for (const std::string_view type : token_type_names) {
      const auto means = entry.purity_by_type.find(std::string(type));
      at_seed.back().push_back(means == entry.purity_by_type.end()
                                   ? "none"
                                   : figure(means->second.weighted) + " / " + figure(means->second.unweighted));
    }
    at_seed.back().push_back(figure(entry.purity));
    const OverSeeds& seeds = entry.over_seeds;
    over_seeds.push_back({name, shown(seeds.purity),
                          seeds.purity_by_type ? shown(seeds.purity_by_type->at("alphabetic").unweighted) : "unknown",
                          shown(seeds.ari)});
  }
  const BaselineOfKernel& paper = study.kernels.at(paper_kernel);
  Table clusters{{"cluster", "size", "type", "purity"}};
  for (const auto& [size, type, purity] : paper.clusters)
    clusters.push_back({fmt::to_string(clusters.size() - 1), fmt::to_string(size), type.value_or("unknown"),
                        figure(purity.value_or(NAN))});

  const Axis kernels{.label = "kernel", .categories = study.order};
  const Series purity = across_kernels(study, "purity", Mark::dots,
                                       [](const BaselineOfKernel& entry) { return entry.over_seeds.purity; });
  const Series ari =
      across_kernels(study, "", Mark::bars, [](const BaselineOfKernel& entry) { return entry.over_seeds.ari; });
  document
      .chart("baselines", Chart{"Purity of the clusters: mean and range over ten seeds",
                                kernels,
                                {"purity"},
                                {purity, floor_line(paper.floor, std::ssize(study.order))}})
      .chart("baselines", Chart{"Agreement with the clusters of wl-binned", kernels, {"ARI", Scale::from_zero}, {ari}})
      .text(fmt::format("Purity at seed {} (Table 1). The floor is {}. By type: weighted by size / unweighted.",
                        study.seed, figure(paper.floor)))
      .table(at_seed)
      .text("Over ten seeds of k-means (Tables 2 and 5).")
      .table(over_seeds)
      .text("The clusters of wl-binned (Table 3).")
      .table(clusters);
}

void add_study(Document& document, const ByKernel<GridOfKernel>& study, Index /*features*/) {
  const Axis options{"window, top-tokens, min-cooccurrence"};
  const auto name_of = [](const OptionsPoint& point) {
    return fmt::format("{}, {}, {}", point.window, point.top_tokens, point.min_cooccurrence);
  };
  document
      .chart("grid", along_rows({"Purity under other options", options, {"purity"}}, study, &GridOfKernel::points,
                                &OptionsPoint::purity, name_of))
      .chart("grid", along_rows({"Agreement with the run's own clusters", options, {"ari"}}, study,
                                &GridOfKernel::points, &OptionsPoint::ari, name_of));
  for (const std::string& name : study.order) {
    const GridOfKernel& entry = study.kernels.at(name);
    Table table{{"window", "top-tokens", "min-cooccurrence", "purity", "floor", "ARI", "NMI"}};
    for (const OptionsPoint& point : entry.points) {
      table.push_back({fmt::to_string(point.window), fmt::to_string(point.top_tokens),
                       fmt::to_string(point.min_cooccurrence), figure(point.purity), figure(point.floor),
                       figure(point.ari), figure(point.nmi)});
    }
    document
        .text(fmt::format("{} (section 6.3): purity {}; ARI between points {}. The table's ARI and NMI are against "
                          "the run's own clusters.",
                          name, shown(entry.purity), shown(entry.ari_between_points)))
        .table(table);
  }
}

void add_study(Document& document, const ByKernel<CutoffsOfKernel>& study, Index /*features*/) {
  const auto name_of = [](const CutoffRange& range) {
    return fmt::format("{} to {}", range.min_fraction, range.max_fraction);
  };
  Table table{{"kernel", "fractions", "features", "purity", "floor"}};
  for (const std::string& name : study.order) {
    for (const CutoffRange& range : study.kernels.at(name).ranges)
      table.push_back(
          {name, name_of(range), fmt::to_string(range.features), shown(range.purity, 4), figure(range.floor, 4)});
  }
  const Chart blank{"Purity within other bounds", {"share of the tokens that a feature fires on"}, {"purity"}};
  document.chart("cutoffs", along_rows(blank, study, &CutoffsOfKernel::ranges, &CutoffRange::purity, name_of))
      .text("The run's features within other bounds, over ten seeds of k-means (Table 4).")
      .table(table);
}

void add_study(Document& document, const CodeStudy& study, Index features) {
  document.chart("code", along_rows({"Code tokens in each cluster", {"cluster"}, {"code ratio"}}, study,
                                    &CodeOfKernel::clusters, &CodeInCluster::code_ratio,
                                    [](const CodeInCluster& row) { return fmt::to_string(row.cluster); }));
  Table agreements{{"kernel", "graphs", "ARI", "NMI", "purity", "floor"}};
  for (const std::string& name : study.order) {
    CodeOfKernel entry = study.kernels.at(name);
    std::ranges::stable_sort(entry.clusters, std::greater(), &CodeInCluster::code_ratio);
    Table table{{"cluster", "size", "code ratio", "keywords", "operators", "brackets"}};
    for (const CodeInCluster& row : entry.clusters) {
      table.push_back({fmt::to_string(row.cluster), fmt::to_string(row.size), figure(row.code_ratio),
                       fmt::to_string(row.keywords), fmt::to_string(row.operators), fmt::to_string(row.brackets)});
    }
    document.text(fmt::format("Code tokens among the nodes of {}'s clusters (Table 6).", name)).table(table);
    for (const auto& [label, row] :
         {std::pair{"the run's, as in the paper", entry.subset}, {"rebuilt on Python", entry.rebuilt}}) {
      if (row)
        agreements.push_back(
            {name, label, figure(row->ari), figure(row->nmi), figure(row->purity), figure(row->floor)});
    }
  }
  if (!study.python) return;
  const PythonCorpus& python = study.python.value();
  document
      .text(fmt::format("On {} snippets of Python ({} tokens), {} of {} features are active, and {} of the run's {} "
                        "are eligible. Their clusters against the run's (Table 7):",
                        with_commas(python.snippets), with_commas(python.tokens), with_commas(python.active),
                        with_commas(python.d_sae), with_commas(python.shared), with_commas(features)))
      .table(agreements);
}

void add_study(Document& document, const BootstrapStudy& study, Index /*features*/) {
  Table purities{{"kernel", "purity", "above the floor", "p", "alphabetic"}};
  for (const std::string& name : study.order) {
    const BootstrapOfKernel& entry = study.kernels.at(name);
    purities.push_back(
        {name, shown(entry.purity), shown(entry.above_floor), figure(entry.p_value), shown(entry.alphabetic)});
  }
  Table differences{{"wl-binned less", "purity", "alphabetic"}};
  for (const KernelDifference& pair : study.differences) {
    if (pair.a == paper_kernel) differences.push_back({pair.b, shown(pair.purity), shown(pair.alphabetic)});
  }
  document
      .chart("bootstrap", Chart{"Purity with its 95% interval",
                                {.label = "kernel", .categories = study.order},
                                {"purity"},
                                {across_kernels(study, "purity", Mark::dots, &BootstrapOfKernel::purity),
                                 floor_line(study.floor, std::ssize(study.order))}})
      .text(fmt::format("95% intervals from {} resamples of the features. The floor is {}; p is from {} permutations "
                        "of the types.",
                        study.resamples, figure(study.floor), study.permutations))
      .table(purities)
      .text("Differences, on the same resamples. The JSON file has every pair.")
      .table(differences);
}

void add_study(Document& document, const StabilityStudy& study, Index /*features*/) {
  Table table{{"kernel", "first", "first ten", "neighbours shared", "ARI of clusters", "ARI of families"}};
  for (const std::string& name : study.order) {
    const StabilityOfKernel& entry = study.kernels.at(name);
    table.push_back({name, percentage(entry.first), percentage(entry.first_ten), percentage(entry.neighbor_overlap),
                     figure(entry.clusters_ari), figure(entry.families_ari)});
  }
  document
      .chart("stability",
             Chart{"Finding a feature again in the other half of the corpus",
                   {.label = "kernel", .categories = study.order},
                   {"share", Scale::share},
                   {across_kernels(study, "first", Mark::bars, &StabilityOfKernel::first),
                    across_kernels(study, "in the first ten", Mark::bars, &StabilityOfKernel::first_ten),
                    across_kernels(study, "neighbours shared", Mark::bars, &StabilityOfKernel::neighbor_overlap)}})
      .text(fmt::format("Even against odd documents ({} and {} tokens), for the {} features eligible in both.",
                        with_commas(study.tokens[0]), with_commas(study.tokens[1]), with_commas(study.in_both)))
      .table(table);
  if (!study.consensus) return;
  const ConsensusOfHalves& consensus = study.consensus.value();
  Table families{{"family", "size", "stability", "across halves", "name"}};
  for (const RecoveredFamily& row : consensus.families.value_or(std::vector<RecoveredFamily>())) {
    if (families.size() > 20) break;
    families.push_back({fmt::to_string(row.family), fmt::to_string(row.size), figure(row.stability, 2),
                        figure(row.across_halves, 2), row.name});
  }
  document
      .text(fmt::format("For role, that ARI is of the {} of the features that are in a family in both halves. Without "
                        "consensus it is {}. The {} features that are firmly in a family in both halves have "
                        "{}. The run's largest families:",
                        percentage(consensus.assigned), figure(consensus.plain_ari),
                        with_commas(consensus.firm_features), figure(consensus.firm_ari)))
      .table(families);
}

void add_study(Document& document, const LabelsStudy& study, Index features) {
  std::map<std::string, Index> counts;
  for (const LabelledFeature& each : study.labelled) ++counts[each.label];
  std::vector<std::pair<std::string, Index>> commonest(counts.begin(), counts.end());
  std::ranges::stable_sort(commonest, std::greater(), &std::pair<std::string, Index>::second);
  commonest.resize(std::min<std::size_t>(commonest.size(), 6));
  std::string listed;
  for (const auto& [label, count] : commonest)
    listed += fmt::format("{}{} {}", listed.empty() ? "" : ", ", with_commas(count), label);
  document.text(fmt::format(
      "On {} tokens, {} of the {} features have over half of their activation on words of one {}; the commonest are "
      "{}. Each "
      "figure has its 95% interval, and then what shuffled labels give.",
      with_commas(study.tokens), with_commas(std::ssize(study.labelled)), with_commas(features), study.field, listed));
  const auto cell = [](const AgainstChance& value) {
    return fmt::format("{}; {}", shown(value), figure(value.chance));
  };
  Table table{
      {"kernel", "families", "their AMI", "their purity", "purity of the clusters", "neighbours with its label"}};
  for (const std::string& kernel : study.order) {
    const LabelsOfKernel& row = study.kernels.at(kernel);
    table.push_back({kernel, fmt::to_string(row.families), cell(row.families_ami), cell(row.families_purity),
                     cell(row.clusters_purity), cell(row.neighbors)});
  }
  document.table(table);
  for (const auto& [title, value] : {std::pair{"AMI of the families", &LabelsOfKernel::families_ami},
                                     {"Neighbours with the same label", &LabelsOfKernel::neighbors}}) {
    Series chance = across_kernels(study, "chance", Mark::dashes,
                                   [own = value](const LabelsOfKernel& row) { return (row.*own).chance; });
    chance.color = ink;
    document.chart(
        title, Chart{title, {.categories = study.order}, {}, {across_kernels(study, "", Mark::dots, value), chance}});
  }
}

struct StudyKind {
  std::string name;
  void (*add)(Document&, const Json& result, const Path& file);
};

template <typename Study>
void add_stored(Document& document, const Json& result, const Path& file) try {
  add_study(document, parse_result<Study>(result, file), parse_result<StudyHeader>(result, file).features);
} catch (const std::out_of_range&) {
  bad_input("{} is not as mechgraph wrote it: it lacks a kernel that it names", file.string());
}

const std::vector<StudyKind> study_kinds{{"baselines", add_stored<BaselinesStudy>},
                                         {"grid", add_stored<ByKernel<GridOfKernel>>},
                                         {"cutoffs", add_stored<ByKernel<CutoffsOfKernel>>},
                                         {"code", add_stored<CodeStudy>},
                                         {"bootstrap", add_stored<BootstrapStudy>},
                                         {"stability", add_stored<StabilityStudy>},
                                         {"labels", add_stored<LabelsStudy>}};

}  // namespace

std::vector<std::string> study_names() {
  return column(study_kinds, &StudyKind::name);
}

Document study_document(const std::string& name, const Json& result, const Path& file) {
  const auto header = parse_result<StudyHeader>(result, file);
  Document document;
  document.heading(name);
  if (header.skipped) return document.text(fmt::format("Skipped: {}.", *header.skipped));
  if (header.omitted) document.text(fmt::format("What needs the dictionary is left out: {}.", *header.omitted));
  std::ranges::find(study_kinds, name, &StudyKind::name)->add(document, result, file);
  return document;
}

}  // namespace mechgraph
