#include "features/results/given_names.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "features/kernels/map_file.hpp"
#include "io/csv.hpp"
#include "io/hash.hpp"
#include "io/utf8.hpp"
#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

struct NameRecord {
  std::string format = "mechgraph.names";
  Index version = format_version;
  /// The SHA-256 of the names.csv that was read.
  std::string names_csv;
  std::vector<RememberedName> rows;
};
MECHGRAPH_JSON(NameRecord, format, version, names_csv, rows)

/// The main map's families.
class CurrentFamilies {
 public:
  explicit CurrentFamilies(const Hdf5Reader& map)
      : fingerprint(map.text_attribute("fingerprint").value_or("")),
        automatic_names(map.read_texts("family_names")),
        ids_(map.read<FeatureId>("feature_ids")),
        labels_(map.read<std::int32_t>("family", {0, std::ssize(ids_)})) {
    if (!std::ranges::all_of(labels_,
                             [&](std::int32_t label) { return label >= unassigned && label < std::ssize(ids_); }))
      map.refuse_as_damaged();
    rows_ = members_of(labels_);
  }

  Index size() const { return std::ssize(rows_); }
  std::vector<FeatureId> members(Index family) const { return subset(ids_, rows_[family]); }

  /// The family that overlaps most with these features, and its intersection over union. It must have half of them, or
  /// they must be half of it; else it is -1.
  std::pair<Index, double> heir_of(const std::vector<FeatureId>& features) const {
    std::map<Index, double> shared;
    double mapped = 0;
    for (const FeatureId feature : features) {
      const auto found = std::ranges::lower_bound(ids_, feature);
      if (found == ids_.end() || *found != feature) continue;
      if (const Index family = labels_[found - ids_.begin()]; family != unassigned) ++shared[family];
      ++mapped;
    }
    std::pair<Index, double> best{-1, 0};
    for (const auto& [family, count] : shared) {
      const double size = std::ssize(rows_[family]);
      const double overlap = count / (mapped + size - count);
      if (2 * count >= std::min(mapped, size) && overlap > best.second) best = {family, overlap};
    }
    return best;
  }

  const std::string fingerprint;
  const std::vector<std::string> automatic_names;

 private:
  std::vector<FeatureId> ids_;
  Labels labels_;
  std::vector<std::vector<Index>> rows_;
};

/// Ties each row of names.csv to the features that the user meant by its number.
class NameBinder {
 public:
  NameBinder(const RunFolder& folder, const RunSummary& summary)
      : folder_(folder),
        summary_(&summary),
        dictionary_(summary.dictionary_identity()),
        kernel_(main_kernel(summary.kernels)),
        current_(Hdf5Reader(folder.map(kernel_), map_format)) {}

  /// With `has_new_row`, the last row has today's number.
  std::vector<RememberedName> bind(const std::vector<NameRow>& rows, bool has_new_row) {
    const std::span<const NameRow> earlier = std::span(rows).first(rows.size() - (has_new_row ? 1 : 0));
    const bool has_record = fs::exists(folder_.name_record());
    if (has_record) {
      for (RememberedName& entry : read_result<NameRecord>(folder_.name_record()).rows)
        unclaimed_.emplace(std::tuple(entry.kind, entry.number, entry.name), std::move(entry));
    } else if (!earlier.empty()) {
      read_family_table();
    }
    // Unchanged rows claim their entries first, so that the entries left over are those of changed rows.
    std::vector<std::optional<RememberedName>> claimed;
    for (const NameRow& row : earlier) claimed.push_back(claim_unchanged(row));
    std::vector<RememberedName> bound;
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      if (const std::optional<RememberedName>& entry = claimed[i]; entry) {
        bound.push_back(*entry);
      } else {
        bound.push_back(has_record ? bind_changed(rows[i]) : bind_unrecorded(rows[i]));
      }
      bound.back().name = rows[i].name;
    }
    if (has_new_row) bound.push_back(bind_to_today(rows.back()));
    return bound;
  }

  /// The entry's number in this run, or -1, and for a family its overlap with the members that were named.
  std::pair<Index, double> successor(const RememberedName& entry) const {
    if (entry.dictionary != dictionary_) return {-1, 0};
    return entry.members ? current_.heir_of(*entry.members) : std::pair(entry.number, 1.0);
  }

 private:
  [[noreturn]] void refuse(const NameRow& row, const std::string& reason) const {
    bad_input(
        "{}: the row for {} {}, {:?}, is ambiguous: {}. To name today's {} {}, delete the row and use `mechgraph "
        "rename`",
        folder_.given_names().string(), row.kind, row.number, row.name, reason, row.kind, row.number);
  }

  std::optional<RememberedName> claim_unchanged(const NameRow& row) {
    const auto entry = unclaimed_.lower_bound({row.kind, row.number, row.name});
    if (entry == unclaimed_.end() || entry->first != std::tie(row.kind, row.number, row.name)) return std::nullopt;
    return std::move(unclaimed_.extract(entry).mapped());
  }

  RememberedName bind_to_today(const NameRow& row) const {
    const bool is_family = row.kind == "family";
    const Index count = is_family ? current_.size() : summary_->d_sae;
    if (row.number >= count) {
      bad_input("{} names {} {}, but {}", folder_.given_names().string(), row.kind, row.number, numbers_in_use(count));
    }
    if (!is_family) return {row.kind, row.number, row.name, dictionary_};
    const std::string map = RunFolder{}.map(kernel_);
    if (const auto& known = summary_->fingerprints;
        known && known->contains(map) && known->at(map) != current_.fingerprint)
      refuse(row, map + " is another run's");
    return {row.kind, row.number, row.name, dictionary_, current_.members(row.number)};
  }

  RememberedName bind_new(const NameRow& row) const {
    // A repeated run removes the table before it renumbers the families.
    if (row.kind == "family" && !fs::exists(folder_.families()))
      refuse(row, "it was written when the run had no finished families, so its number may be of other ones");
    return bind_to_today(row);
  }

  /// A row that names.json does not have is new, or takes the place of one that had the same number.
  RememberedName bind_changed(const NameRow& row) {
    const auto entry = unclaimed_.lower_bound({row.kind, row.number, ""});
    if (entry == unclaimed_.end() || entry->second.kind != row.kind || entry->second.number != row.number)
      return bind_new(row);
    RememberedName earlier = std::move(unclaimed_.extract(entry).mapped());
    const Index now = successor(earlier).first;
    if (now == row.number) return earlier;
    refuse(row, now < 0 ? fmt::format("it was {:?}, and what had that name is no longer in this run", earlier.name)
                        : fmt::format("it was {:?}, and that family has become number {}. To reword its name, write {} "
                                      "in the row",
                                      earlier.name, now, now));
  }

  /// Without names.json, families.csv still shows which families have got the user's names.
  void read_family_table() {
    const auto table = fs::exists(folder_.families()) ? read_csv_table(folder_.families(), "members")
                                                      : std::vector<std::vector<std::string>>();
    const Index numbers = table.empty() ? -1 : column_named(table.front(), "family");
    const Index names = table.empty() ? -1 : column_named(table.front(), "name");
    for (std::size_t row = 1; row < table.size() && std::min(numbers, names) >= 0; ++row) {
      const Index family = parse_integer(trim(table[row][numbers])).value_or(-1);
      const std::string name(unguarded(table[row][names]));
      // An automatic name may have lost its label since the map was written.
      if (family >= 0 && family < current_.size() && !current_.automatic_names.at(family).ends_with(name))
        named_in_table_.emplace(name, family);
    }
    taken_up_ = summary_->given_names.value_or(NameCounts{std::ssize(named_in_table_)});
  }

  /// There is no names.json: either no name has been given before, or it is lost.
  RememberedName bind_unrecorded(const NameRow& row) {
    const bool is_family = row.kind == "family";
    if (taken_up_.lost == 0 && (taken_up_.shown == 0 || !is_family)) return bind_new(row);
    const auto shown = is_family ? named_in_table_.find(printable(row.name)) : named_in_table_.end();
    if (shown == named_in_table_.end()) refuse(row, "names.json is missing, which remembered what its number meant");
    RememberedName entry = bind_to_today({row.kind, named_in_table_.extract(shown).mapped(), row.name});
    entry.number = row.number;
    return entry;
  }

  RunFolder folder_;
  const RunSummary* summary_;
  std::string dictionary_, kernel_;
  CurrentFamilies current_;
  /// The entries of names.json that no row has yet, by kind, number and name.
  std::multimap<std::tuple<std::string, Index, std::string>, RememberedName> unclaimed_;
  std::multimap<std::string, Index> named_in_table_;
  NameCounts taken_up_;
};

}  // namespace

GivenNames::GivenNames(const RunFolder& folder, const RunSummary& summary, bool has_new_row) {
  if (fs::exists(folder.given_names())) csv_sha256_ = sha256_of_file(folder.given_names());
  const std::vector<NameRow> rows = read_name_rows(folder.given_names());
  if (rows.empty()) return;
  NameBinder binder(folder, summary);
  rows_ = binder.bind(rows, has_new_row);

  std::map<Index, double> overlaps;
  for (RememberedName& row : rows_) {
    const auto [now, overlap] = binder.successor(row);
    const bool is_family = row.kind == "family";
    row.now.reset();
    // Of two names for one family the closer wins, and else the later.
    if (now < 0 || (is_family && overlap < overlaps[now])) continue;
    row.now = now;
    if (is_family) overlaps[now] = overlap;
    (is_family ? families_ : features_)[now] = printable(row.name);
  }
}

std::string GivenNames::of_feature(Index feature) const {
  return features_.contains(feature) ? features_.at(feature) : "";
}

void GivenNames::apply(Families& families) const {
  for (const auto& [family, name] : families_) families.names.at(family) = name;
}

NameCounts GivenNames::counts() const {
  const Index lost = std::ranges::count_if(rows_, [](const RememberedName& row) { return !row.now; });
  return {std::ssize(rows_) - lost, lost};
}

void GivenNames::warn_of_lost() const {
  std::vector<std::string> lost;
  for (const RememberedName& row : rows_) {
    if (!row.now) lost.push_back(row.name);
  }
  if (!lost.empty())
    warn(fmt::format("names.csv: what these names were given to is no longer in this run, so they are not shown: {}",
                     lost));
}

void GivenNames::remember(OwnFiles& files) const {
  const Path name = RunFolder{}.name_record();
  if (rows_.empty() && !files.has(name)) return;
  files.write_exactly(name, format_json_line(NameRecord{.names_csv = csv_sha256_, .rows = rows_}) + "\n");
}

}  // namespace mechgraph
