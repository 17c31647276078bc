#include "features/contrast/contrast.hpp"

#include <fmt/ranges.h>

#include <deque>

#include "features/contrast/tally.hpp"
#include "features/profiles/group_names.hpp"
#include "features/results/catalog.hpp"
#include "io/csv.hpp"
#include "io/utf8.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

/// Each has about a million activations.
constexpr Index sampled_stretches = 32;
/// The findings of each side that the summary has, with their examples.
constexpr Index kept_features = 50;
constexpr Index kept_families = 20;
constexpr std::size_t listed_words = 5;
constexpr Index example_radius = 10;

/// By feature, on stretches that are spread evenly over each run. They know nothing of the sides, so a test may use
/// them.
std::vector<float> highest_activations(const std::vector<const StoredDocuments*>& runs) {
  // A feature that is too rare for the sample always fires strongly.
  std::vector<float> highest(runs.front()->activations.manifest().d_sae, 1e-20F);
  for (const StoredDocuments* run : runs) {
    ActivationReader reader(run->activations.folder());
    for (Index i = 0; i < sampled_stretches; ++i) {
      const Index first = reader.tokens() * i / sampled_stretches;
      const Index end = std::min(first + reader.stretch(), reader.tokens() * (i + 1) / sampled_stretches);
      for (const auto [feature, value] : reader.read_codes({first, end}).values)
        highest[feature] = std::max(highest[feature], value);
    }
  }
  return highest;
}

Items items_of(const std::vector<const StoredDocuments*>& runs, const Catalog* catalog, double strong) {
  Items items{.highest = highest_activations(runs), .strong = strong};
  items.family_of.assign(items.features(), unassigned);
  if (catalog == nullptr) return items;
  const DictionaryMap& map = catalog->map();
  for (std::size_t row = 0; row < map.feature_ids.size(); ++row)
    items.family_of[map.feature_ids[row]] = map.families.labels[row];
  items.families = map.families.size();
  return items;
}

/// A subject's two tests.
struct Verdict {
  bool is_by_strong() const {
    return std::abs(strong.z) > std::abs(any.z) || (std::isnan(any.z) && !std::isnan(strong.z));
  }
  const Association& surer() const { return is_by_strong() ? strong : any; }
  /// With Bonferroni's correction for taking the better of two. NaN if neither could be made.
  double p() const { return std::min(2 * surer().p, 1.0); }

  Association any, strong;
};

/// Collective. By subject.
std::vector<Verdict> test_subjects(const Communicator& comm, const ContrastDesign& design, const ContrastTally& tally,
                                   Index subjects, bool is_shuffled) {
  Index largest = 0;
  for (const auto& [size, size_against] : design.strata) largest = std::max(largest, size + size_against);
  const StratifiedTest test(largest);
  const Range mine = BlockPartition{subjects, comm.size()}.range(comm.rank());
  std::vector<Verdict> found(mine.size());
#pragma omp parallel for schedule(dynamic, 64)
  for (Index subject = mine.begin; subject < mine.end; ++subject)
    found[subject - mine.begin] = {test(tally.tables(subject, is_shuffled)),
                                   test(tally.tables(subjects + subject, is_shuffled))};
  return comm.all_gather(found);
}

std::vector<double> q_values_of(const std::vector<Verdict>& verdicts) {
  std::vector<double> p(verdicts.size());
  std::ranges::transform(verdicts, p.begin(), &Verdict::p);
  return q_values(p);
}

/// By feature. Only one with a graph has any.
std::vector<std::string> typical_words(const RunReader& run, Index features) {
  std::vector<std::string> all(features);
  if (!run.profiles) return all;
  run.profiles->for_each(run.feature_ids, [&](Index row, const Profile& profile) {
    TypicalWords words;
    words.add(profile, 1);
    all[run.feature_ids[row]] = printable(fmt::to_string(fmt::join(words.best(listed_words), ", ")));
  });
  return all;
}

std::string header_of(const std::string& what) {
  return csv_row({what, "share", "share_against", "odds_ratio", "q", "name", "odds_low", "odds_high", "strong_share",
                  "strong_share_against", "strong_odds_ratio", "strong_odds_low", "strong_odds_high", "by_strong", "p",
                  "rate", "rate_against", "words"});
}

std::string row_of(const Difference& row) {
  const auto cell = [](double number) { return fmt::format("{:.6g}", number); };
  const Shares& strong = row.strong;
  return csv_row({fmt::to_string(row.id), cell(row.share), cell(row.share_against), cell(row.odds_ratio), cell(row.q),
                  row.name.value_or(""), cell(row.odds_low), cell(row.odds_high), cell(strong.share),
                  cell(strong.share_against), cell(strong.odds_ratio), cell(strong.odds_low), cell(strong.odds_high),
                  row.by_strong ? "1" : "0", cell(row.p), cell(row.rate), cell(row.rate_against), row.words});
}

/// Turns the counts into findings and tables.
class Judge {
 public:
  /// Collective. All arguments must outlive it. `catalog` is null without a run that names the features.
  Judge(const Communicator& comm, const std::vector<const StoredDocuments*>& runs, const ContrastDesign& design,
        const Items& items, const Catalog* catalog, bool has_text)
      : comm_(comm),
        design_(&design),
        items_(&items),
        catalog_(catalog),
        tally_(comm, runs, design, items),
        verdicts_(test_subjects(comm, design, tally_, items.subjects(), false)),
        q_(q_values_of(verdicts_)),
        shuffled_q_(q_values_of(test_subjects(comm, design, tally_, items.subjects(), true))) {
    comm.agree([&] {
      if (catalog != nullptr) words_ = typical_words(catalog->run(), items.features());
      for (const StoredDocuments* run : {runs.front(), runs.back()}) {
        if (has_text)
          describers_.emplace_back(ActivationReader(run->activations.folder()), run->vocabulary, run->source_file,
                                   example_radius);
      }
    });
  }

  /// Collective. Of the features, or of the families. `table` gets all that fire, the first side's surest first.
  Findings findings(Range subjects, Index kept, std::string& table);

 private:
  bool is_family(Index subject) const { return subject >= items_->features(); }
  bool is_high_norm(Index subject) const {
    return catalog_ != nullptr && !is_family(subject) && catalog_->run().is_high_norm(subject);
  }
  Index activations(Index subject, Index side) const;
  Difference difference_of(Index subject) const;
  /// Collective.
  void illustrate(Difference& difference, Index subject);
  /// Collective. Random ones of its strong firings, and if those are too few the strongest others.
  std::vector<ItemFiring> examples_of(Index subject, Index side) const;

  Communicator comm_;
  const ContrastDesign* design_;
  const Items* items_;
  const Catalog* catalog_;
  ContrastTally tally_;
  std::vector<Verdict> verdicts_;
  /// Features and families are corrected together, so that where nothing differs, 19 contrasts in 20 find nothing at
  /// all.
  std::vector<double> q_, shuffled_q_;
  /// By feature.
  std::vector<std::string> words_;
  /// By side. Empty without text.
  std::deque<ContextDescriber> describers_;
};

Index Judge::activations(Index subject, Index side) const {
  if (!is_family(subject)) return tally_.activations(subject, side);
  Index sum = 0;
  for (const FeatureId feature : catalog_->map().feature_ids)
    sum += items_->family_of[feature] == subject - items_->features() ? tally_.activations(feature, side) : 0;
  return sum;
}

Difference Judge::difference_of(Index subject) const {
  const auto shares = [&](Index counted, const Association& test) -> Shares {
    const auto of = [&](Index side) {
      return static_cast<double>(tally_.documents(counted, side)) / design_->sides[side].documents;
    };
    return {of(0), of(1), test.odds_ratio, test.low, test.high};
  };
  const auto rate = [&](Index side) {
    return static_cast<double>(activations(subject, side)) / design_->sides[side].tokens;
  };
  const Verdict& verdict = verdicts_[subject];
  Difference found{shares(subject, verdict.any), is_family(subject) ? subject - items_->features() : subject};
  found.strong = shares(items_->subjects() + subject, verdict.strong);
  found.by_strong = verdict.is_by_strong();
  // What could not be tested is no finding.
  if (!std::isnan(q_[subject])) std::tie(found.p, found.q) = std::pair(verdict.p(), q_[subject]);
  found.rate = rate(0);
  found.rate_against = rate(1);
  if (is_family(subject)) {
    found.name = catalog_->map().families.names[found.id];
  } else if (catalog_ != nullptr) {
    const FeatureName named = catalog_->name(subject);
    found.name = named.name;
    found.family = named.family;
    found.words = words_[subject];
  }
  return found;
}

std::vector<ItemFiring> Judge::examples_of(Index subject, Index side) const {
  // In a pair, the other run is silent only at the level that was counted.
  if (design_->paired)
    return tally_.examples(comm_, subject + (verdicts_[subject].is_by_strong() ? items_->subjects() : 0), side);
  std::vector<ItemFiring> found = tally_.examples(comm_, items_->subjects() + subject, side);
  for (const ItemFiring& firing : tally_.examples(comm_, subject, side)) {
    if (std::ssize(found) < ContrastTally::examples_per_side && firing.strength <= items_->strong)
      found.push_back(firing);
  }
  return found;
}

void Judge::illustrate(Difference& difference, Index subject) {
  const std::array firings{examples_of(subject, 0), examples_of(subject, 1)};
  comm_.on_root([&] {
    for (std::size_t side = 0; side < describers_.size(); ++side) {
      for (const ItemFiring& firing : firings[side]) {
        DescribedContext context = describers_[side].describe(firing.feature, {firing.position, firing.value});
        if (is_family(subject)) context.feature = firing.feature;
        (side == 0 ? difference.examples : difference.examples_against).push_back(std::move(context));
      }
    }
  });
}

Findings Judge::findings(Range subjects, Index kept, std::string& table) {
  const auto own = [&](const std::vector<double>& all) {
    return std::span(all).subspan(subjects.begin, subjects.size());
  };
  const auto is_finding = [](double value) { return value < false_discovery_rate; };
  Findings found{.tested = std::ranges::count_if(own(q_), [](double value) { return !std::isnan(value); }),
                 .shuffled = std::ranges::count_if(own(shuffled_q_), is_finding)};
  std::vector<Index> order(subjects.size());
  std::iota(order.begin(), order.end(), subjects.begin);
  std::ranges::stable_sort(order, std::greater(),
                           [&](Index subject) { return std::isnan(q_[subject]) ? 0 : verdicts_[subject].surer().z; });

  table = header_of(is_family(subjects.begin) ? "family" : "feature");
  std::array<std::vector<Index>, 2> by_side;
  for (const Index subject : order) {
    const Difference row = difference_of(subject);
    if (is_finding(row.q)) by_side[verdicts_[subject].surer().z > 0 ? 0 : 1].push_back(subject);
    if (row.share > 0 || row.share_against > 0) table += row_of(row);
  }
  found.more = std::ssize(by_side[0]);
  found.fewer = std::ssize(by_side[1]);
  std::ranges::reverse(by_side[1]);
  for (const Index side : {0, 1}) {
    std::ranges::stable_sort(by_side[side], {}, [&](Index subject) { return is_high_norm(subject); });
    by_side[side].resize(std::min(std::ssize(by_side[side]), kept));
    for (const Index subject : by_side[side])
      illustrate((side == 0 ? found.top : found.top_against).emplace_back(difference_of(subject)), subject);
  }
  return found;
}

}  // namespace

Contrast contrast_runs(Output& out, const std::vector<Path>& folders, const ContrastSettings& settings) {
  const Communicator& comm = out.comm();
  std::deque<StoredDocuments> stored;
  std::vector<const StoredDocuments*> runs;
  std::vector<Path> texts;
  std::string inputs;
  bool wants_text = true;
  for (const Path& folder : folders) {
    const StoredDocuments& run = stored.emplace_back(comm, folder);
    runs.push_back(&run);
    std::ranges::copy(run.texts(), std::back_inserter(texts));
    inputs += run.activations.fingerprint();
    wants_text = wants_text && comm.agreed([&] { return RunSettings::read(run.folder.config()).report_text != false; });
  }
  const ContrastDesign design(comm, runs, settings);
  const Manifest& manifest = runs.front()->activations.manifest();
  // Only the sides' documents make it another contrast: a run's folder may have been renamed.
  Contrast contrast{.fingerprint = fingerprint_of(inputs + Json{settings.labels, settings.against}.dump(), {}),
                    .dictionary = manifest.inputs.dictionary.name,
                    .side = design.sides[0],
                    .against = design.sides[1],
                    .tokens = settings.tokens,
                    .strong = settings.strong,
                    .paired = design.paired,
                    .efficiency = design.efficiency};
  const bool writes = !out.folder().empty();
  if (writes) {
    out.start({.texts = texts,
               .costly = {{ResultFolder::summary_file, contrast.fingerprint, "another contrast"}},
               .late_files = {contrast_file, family_contrast_file, ResultFolder().report_page()}});
  }

  const bool has_text = settings.has_text.value_or(wants_text);
  std::optional<Catalog> catalog;
  const Items items = comm.agreed([&] {
    const auto mapped = std::ranges::find_if(stored, [](const StoredDocuments& each) { return each.run.has_value(); });
    if (mapped != stored.end()) {
      if (!has_text) mapped->run.value().hide_text();
      catalog.emplace(mapped->run.value());
      contrast.run =
          std::filesystem::relative(mapped->folder.root, std::filesystem::absolute(writes ? out.folder() : "."));
    }
    return items_of(runs, catalog ? &*catalog : nullptr, settings.strong);
  });
  Judge judge(comm, runs, design, items, catalog ? &*catalog : nullptr, has_text);
  std::map<std::string, std::string> tables;
  contrast.features = judge.findings({0, items.features()}, kept_features, tables[contrast_file]);
  if (catalog)
    contrast.families =
        judge.findings({items.features(), items.subjects()}, kept_families, tables[family_contrast_file]);
  if (!writes) return contrast;
  if (!catalog) out.drop({family_contrast_file}, {});
  comm.on_root([&] { out.finish(contrast, tables); });
  return contrast;
}

}  // namespace mechgraph
