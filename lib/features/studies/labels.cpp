// A study that the paper asks for: whether each kernel's families, clusters and neighbours follow labels that people
// have given to words.

#include "base/strings.hpp"
#include "features/studies/other_corpus.hpp"
#include "features/studies/study.hpp"
#include "features/studies/word_labels.hpp"

namespace mechgraph {
namespace {

constexpr Index least_labelled = 40;
constexpr Index scored_neighbors = 5;
constexpr Index shuffles = 200;
/// The jackknife leaves out one of this many groups of features at a time. Student's t has one degree of freedom less.
constexpr Index jackknife_groups = 20;
constexpr double t_of_95_percent = 2.093;

/// A figure of a map, from each row's label. Rows with the label -1 do not count.
using Statistic = std::function<double(const Labels&)>;

std::vector<Index> labelled_rows(const Labels& labels) {
  std::vector<Index> rows;
  for (Index row = 0; row < std::ssize(labels); ++row) {
    if (labels[row] != unassigned) rows.push_back(row);
  }
  return rows;
}

/// A bootstrap would not do: a feature that is drawn twice agrees with itself, and raises each of these figures.
AgainstChance measured(const Statistic& statistic, const Labels& labels, Index seed) {
  const std::vector<Index> rows = labelled_rows(labels);
  const std::vector<Index> order = Random(seed, "jackknife").permutation(std::ssize(rows));
  std::vector<double> without_a_group;
  for (Index group = 0; group < jackknife_groups; ++group) {
    Labels fewer = labels;
    for (Index i = group; i < std::ssize(rows); i += jackknife_groups) fewer[rows[order[i]]] = unassigned;
    without_a_group.push_back(statistic(fewer));
  }
  std::vector<double> by_chance;
  for (Index shuffle = 0; shuffle < shuffles; ++shuffle) {
    const std::vector<Index> others = Random(seed, "labels", shuffle).permutation(std::ssize(rows));
    Labels shuffled = labels;
    for (std::size_t i = 0; i < rows.size(); ++i) shuffled[rows[i]] = labels[rows[others[i]]];
    by_chance.push_back(statistic(shuffled));
  }
  const double estimate = statistic(labels);
  const double margin = t_of_95_percent * spread_of(without_a_group).std * std::sqrt(jackknife_groups - 1);
  return {{estimate, estimate - margin, std::min(estimate + margin, 1.0)}, spread_of(by_chance).mean};
}

double neighbors_alike(const NeighborLists& neighbors, const Labels& labels) {
  double pairs = 0;
  double alike = 0;
  for (const Index row : labelled_rows(labels)) {
    for (const Neighbor& neighbor : neighbors[row].first(scored_neighbors)) {
      if (neighbor.item < 0 || labels[neighbor.item] == unassigned) continue;
      pairs += 1;
      alike += labels[neighbor.item] == labels[row] ? 1 : 0;
    }
  }
  return alike / pairs;
}

LabelsOfKernel score_map(const DictionaryMap& map, const Labels& labels, Index seed) {
  // The features without a family count as one more, so that leaving features out earns nothing.
  Labels families = map.families.labels;
  std::ranges::replace(families, unassigned, static_cast<std::int32_t>(map.families.size()));
  const auto of_groups = [&](const Labels& groups, double (*score)(const Labels&, const Labels&)) {
    return measured(
        [&](const Labels& own) {
          const std::vector<Index> rows = labelled_rows(own);
          return score(subset(groups, rows), subset(own, rows));
        },
        labels, seed);
  };
  const auto overall_purity = [](const Labels& groups, const Labels& own) { return purity(groups, own).overall; };
  return {map.families.size(), of_groups(families, adjusted_mutual_information), of_groups(families, overall_purity),
          of_groups(map.clusters, overall_purity),
          measured(std::bind_front(neighbors_alike, std::cref(map.neighbors)), labels, seed)};
}

/// Collective. The run's own map, or the one that it would have with this kernel. It is on the root.
DictionaryMap map_of(const StudiedRun& studied, const GraphKernel& kernel) {
  const std::string name(kernel.name);
  if (studied.run.has_map(name)) return studied.comm.agreed([&] { return studied.run.map(name); });
  return make_map(studied.comm, studied.run.graphs, studied.activations(),
                  studied.run.settings.map_recipe(name, studied.inputs.decoder));
}

}  // namespace

std::vector<Path> treebanks_of(const StudiedRun& studied) {
  const std::vector<Path>& given = studied.settings.treebanks;
  if (!given.empty()) {
    std::vector<Path> files = treebanks_among(given);
    if (files.empty()) bad_input("--labels.path {} has no file of CoNLL-U", given.front().string());
    return files;
  }
  std::vector<Path> files;
  for (const Path& path : studied.run.settings.corpus.paths) {
    try {
      std::ranges::move(treebanks_among({path}), std::back_inserter(files));
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a run outlasts its corpus
    }
  }
  return files;
}

Json compute_labels(StudiedRun& studied, StudyHeader& header, const DeviceMaker& device) {
  const Communicator& comm = studied.comm;
  const RunReader& run = studied.run;
  if (!run.vocabulary.is_known())
    return skip(header, "the activations came without a vocabulary.json, so they have no words");
  const std::vector<Path> treebanks = comm.agreed([&] { return treebanks_of(studied); });
  if (treebanks.empty())
    return skip(header, "no file of its corpus is CoNLL-U, or is still there. Give one with --labels.path");
  const WordLabels words = comm.agreed([&] { return WordLabels(treebanks, studied.settings.label_field); });
  const auto labels_on = [&](const Activations& activations) {
    return comm.agreed([&] { return label_features(activations, words); });
  };
  const bool is_given = !studied.settings.treebanks.empty();
  const FeatureLabels found = labels_on(is_given && studied.find_dictionary(header)
                                            ? collect_beside(studied, "treebank", {.paths = treebanks}, device)
                                            : studied.activations());
  if (found.tokens == 0)
    return skip(header, fmt::format("none of its documents has the text of {}", treebanks.front().filename().string()));

  LabelsStudy result;
  result.field = studied.settings.label_field;
  result.tokens = found.tokens;
  Labels labels;
  for (const FeatureId feature : run.feature_ids) {
    labels.push_back(found.labels[feature]);
    if (labels.back() != unassigned)
      result.labelled.push_back({feature, words.names()[labels.back()], found.shares[feature]});
  }
  if (std::ssize(result.labelled) < least_labelled) {
    return skip(
        header,
        fmt::format("only {} of its features have over half of their activation on words of one label, and it takes {}",
                    result.labelled.size(), least_labelled));
  }
  labels = numbered_by_size(labels);
  for (const GraphKernel* kernel : studied.chosen_kernels(header)) {
    const DictionaryMap map = map_of(studied, *kernel);
    result.add(kernel->name, comm.from_root([&] { return score_map(map, labels, run.settings.seed); }));
  }
  return result;
}

}  // namespace mechgraph
