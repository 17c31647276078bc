#include "features/contrast/contrast.hpp"

#include <deque>

#include "features/contrast/tally.hpp"
#include "features/results/catalog.hpp"
#include "io/csv.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

/// Some member of a family fires a little in almost every document.
constexpr double usual_family_level = 0.5;
/// The findings of each side that the summary has, with their examples.
constexpr Index kept_features = 50;
constexpr Index kept_families = 20;
constexpr Index example_radius = 10;

Items items_of(const Catalog* catalog, Index d_sae, std::optional<double> level) {
  Items items{std::vector<float>(d_sae, 1), Labels(d_sae, unassigned), 0, level.value_or(0),
              level.value_or(usual_family_level)};
  if (catalog == nullptr || !catalog->run().profiles) {
    if (level > 0)
      bad_input("contrast.level needs each feature's highest activation, which `mechgraph run` finds. Run that first");
    return items;
  }
  items.highest = catalog->run().profiles.value().highest({0, d_sae});
  // Such a feature may still fire in the other run.
  std::ranges::replace(items.highest, 0.0F, 1e-20F);
  const DictionaryMap& map = catalog->map();
  for (std::size_t row = 0; row < map.feature_ids.size(); ++row)
    items.family_of[map.feature_ids[row]] = map.families.labels[row];
  items.families = map.families.size();
  return items;
}

/// Collective. By item.
std::vector<Association> test_items(const Communicator& comm, const ContrastDesign& design, const Tally& tally,
                                    Index items, bool is_shuffled) {
  Index largest = 0;
  for (const auto& [size, size_against] : design.strata) largest = std::max(largest, size + size_against);
  const StratifiedTest test(largest);
  const Range mine = BlockPartition{items, comm.size()}.range(comm.rank());
  std::vector<Association> found(mine.size());
#pragma omp parallel for schedule(dynamic, 64)
  for (Index i = 0; i < mine.size(); ++i) found[i] = test(tally.tables(mine.begin + i, is_shuffled));
  return comm.all_gather(found);
}

std::vector<double> q_values_of(const std::vector<Association>& all, Range items) {
  return q_values(column(std::vector(all.begin() + items.begin, all.begin() + items.end), &Association::p));
}

std::string number_cell(double number) {
  return fmt::format("{:.6g}", number);
}

/// Turns the counts into findings and tables.
class Judge {
 public:
  /// Collective. All arguments must outlive it. `catalog` is null without a run that names the features.
  Judge(const Communicator& comm, const std::vector<const StoredDocuments*>& runs, const ContrastDesign& design,
        const Items& items, Catalog* catalog, bool has_text)
      : comm_(comm),
        design_(&design),
        items_(&items),
        catalog_(catalog),
        tally_(comm, runs, design, items),
        tests_(test_items(comm, design, tally_, items.size(), false)),
        controls_(test_items(comm, design, tally_, items.size(), true)) {
    comm.agree([&] {
      for (const StoredDocuments* run : {runs.front(), runs.back()}) {
        if (has_text) describers_.emplace_back(ActivationReader(run->activations.folder()), run->vocabulary, run->source_file, example_radius);
      }
    });
  }

  /// Collective. Of the features, or of the families. `table` gets all that fire, the first side's surest first.
  Findings findings(Range items, Index kept, std::string& table);

 private:
  bool is_family(Index item) const { return item >= items_->features(); }
  bool is_high_norm(Index item) const { return catalog_ != nullptr && !is_family(item) && catalog_->run().is_high_norm(item); }
  Index activations(Index item, Index side) const;
  Difference difference_of(Index item, double q) const;
  /// Collective.
  void illustrate(Difference& difference, Index item);

  Communicator comm_;
  const ContrastDesign* design_;
  const Items* items_;
  Catalog* catalog_;
  Tally tally_;
  std::vector<Association> tests_, controls_;
  /// By side. Empty without text.
  std::deque<ContextDescriber> describers_;
};

Index Judge::activations(Index item, Index side) const {
  if (!is_family(item)) return tally_.activations(item, side);
  Index sum = 0;
  for (const FeatureId feature : catalog_->map().feature_ids)
    sum += items_->family_of[feature] == item - items_->features() ? tally_.activations(feature, side) : 0;
  return sum;
}

Difference Judge::difference_of(Index item, double q) const {
  const auto share = [&](Index side) { return static_cast<double>(tally_.documents(item, side)) / design_->sides[side].documents; };
  const auto rate = [&](Index side) { return static_cast<double>(activations(item, side)) / design_->sides[side].tokens; };
  const Association& test = tests_[item];
  Difference found{.id = is_family(item) ? item - items_->features() : item,
                   .share = share(0),
                   .share_against = share(1),
                   .odds_ratio = test.odds_ratio,
                   .odds_low = test.low,
                   .odds_high = test.high,
                   // What could not be tested is no finding.
                   .p = std::isnan(test.p) ? 1 : test.p,
                   .q = std::isnan(q) ? 1 : q,
                   .rate = rate(0),
                   .rate_against = rate(1)};
  if (is_family(item)) {
    found.name = catalog_->map().families.names[found.id];
  } else if (catalog_ != nullptr) {
    const FeatureName named = catalog_->name(item);
    found.name = named.name;
    found.family = named.family;
  }
  return found;
}

void Judge::illustrate(Difference& difference, Index item) {
  const std::array firings{tally_.examples(comm_, item, 0), tally_.examples(comm_, item, 1)};
  comm_.on_root([&] {
    if (catalog_ != nullptr && !is_family(item)) difference.fires_on = fires_on_cell(catalog_->describe(item));
    for (std::size_t side = 0; side < describers_.size(); ++side) {
      for (const Firing& firing : firings[side]) {
        DescribedContext context = describers_[side].describe(firing.feature, {firing.position, firing.value});
        if (is_family(item)) context.feature = firing.feature;
        (side == 0 ? difference.examples : difference.examples_against).push_back(std::move(context));
      }
    }
  });
}

Findings Judge::findings(Range items, Index kept, std::string& table) {
  const std::vector<double> q = q_values_of(tests_, items);
  const auto is_finding = [](double value) { return value < false_discovery_rate; };
  Findings found{.level = is_family(items.begin) ? items_->family_level : items_->feature_level,
                 .tested = std::ranges::count_if(q, [](double value) { return !std::isnan(value); }),
                 .shuffled = std::ranges::count_if(q_values_of(controls_, items), is_finding)};
  std::vector<Index> order(items.size());
  std::iota(order.begin(), order.end(), items.begin);
  std::ranges::stable_sort(order, std::greater(), [&](Index item) { return std::isnan(tests_[item].z) ? 0 : tests_[item].z; });

  table = csv_row({is_family(items.begin) ? "family" : "feature", "share", "share_against", "odds_ratio", "q", "name",
                   "odds_low", "odds_high", "p", "rate", "rate_against"});
  std::array<std::vector<Index>, 2> by_side;
  for (const Index item : order) {
    const Difference row = difference_of(item, q[item - items.begin]);
    if (is_finding(row.q)) by_side[tests_[item].z > 0 ? 0 : 1].push_back(item);
    if (row.share == 0 && row.share_against == 0) continue;
    table += csv_row({fmt::to_string(row.id), number_cell(row.share), number_cell(row.share_against),
                      number_cell(row.odds_ratio), number_cell(row.q), row.name.value_or(""), number_cell(row.odds_low),
                      number_cell(row.odds_high), number_cell(row.p), number_cell(row.rate),
                      number_cell(row.rate_against)});
  }
  found.more = std::ssize(by_side[0]);
  found.fewer = std::ssize(by_side[1]);
  std::ranges::reverse(by_side[1]);
  for (const Index side : {0, 1}) {
    std::ranges::stable_sort(by_side[side], {}, [&](Index item) { return is_high_norm(item); });
    by_side[side].resize(std::min(std::ssize(by_side[side]), kept));
    for (const Index item : by_side[side])
      illustrate((side == 0 ? found.top : found.top_against).emplace_back(difference_of(item, q[item - items.begin])), item);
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
.paired = design.paired};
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
      contrast.run = std::filesystem::relative(mapped->folder.root, std::filesystem::absolute(writes ? out.folder() : "."));
    }
    return items_of(catalog ? &*catalog : nullptr, manifest.d_sae, settings.level);
  });
  Judge judge(comm, runs, design, items, catalog ? &*catalog : nullptr, has_text);
  std::map<std::string, std::string> tables;
  contrast.features = judge.findings({0, items.features()}, kept_features, tables[contrast_file]);
  if (catalog)
    contrast.families = judge.findings({items.features(), items.size()}, kept_families, tables[family_contrast_file]);
  if (!writes) return contrast;
  if (!catalog) out.drop({family_contrast_file}, {});
  comm.on_root([&] { out.finish(contrast, tables); });
  return contrast;
}

}  // namespace mechgraph
