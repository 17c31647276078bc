#include "features/results/given_names.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "base/progress.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "features/kernels/map_file.hpp"
#include "io/csv.hpp"
#include "io/json_parser.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

constexpr const char* names_format = "mechgraph.names";

/// -1 for none.
Index column_named(const std::vector<std::string>& header, std::string_view name) {
  const auto found =
      std::ranges::find_if(header, [&](const std::string& cell) { return lower_case(trim(cell)) == name; });
  return found == header.end() ? -1 : found - header.begin();
}

CsvHeader header_of(const Path& file, std::string_view text) {
  const std::optional<CsvHeader> header = CsvHeader::find(text, [](const CsvRow& row) {
    return column_named(row.cells, "name") >= 0 &&
           std::max(column_named(row.cells, "family"), column_named(row.cells, "feature")) >= 0;
  });
  if (!header)
    bad_input("{} needs a header with the column name, and family or feature, as in `family,name`", file.string());
  return *header;
}

std::optional<NameRow> parse_name_row(const CsvHeader& header, CsvRow row, const std::string& where) {
  row.cells.resize(header.row.cells.size());
  const auto cell = [&](std::string_view name) {
    const Index place = column_named(header.row.cells, name);
    return place < 0 ? std::string_view() : trim(row.cells[place]);
  };
  std::string_view name = cell("name");
  if (name.empty()) return std::nullopt;
  // That keeps a spreadsheet from running the cell.
  if (name.starts_with('\'') && name.find_first_of("=+-@") == 1) name.remove_prefix(1);
  if (cell("family").empty() == cell("feature").empty())
    bad_input("{}: a name is for a family or for a feature. Fill in exactly one of the two", where);
  if (count_characters(name) > max_name_characters)
    bad_input("{}: a name may have {} characters", where, max_name_characters);
  const std::string kind = cell("family").empty() ? "feature" : "family";
  // pandas makes floats of a column that has an empty cell.
  const double number = parse_number(cell(kind)).value_or(-1);
  if (number < 0 || number >= max_features || number != std::floor(number))
    bad_input("{}: the {} is {:?}, but must be its number", where, kind, shortened(cell(kind), 40));
  return NameRow{kind, static_cast<Index>(number), std::string(name)};
}

/// The main map's families.
class CurrentFamilies {
 public:
  explicit CurrentFamilies(const Hdf5Reader& map)
      : ids_(map.read<FeatureId>("feature_ids")), labels_(map.read<std::int32_t>("family", {0, std::ssize(ids_)})) {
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

 private:
  std::vector<FeatureId> ids_;
  Labels labels_;
  std::vector<std::vector<Index>> rows_;
};

/// For each row its entry of names.json, or null. A row whose spelling was mended keeps its entry.
std::vector<Json> remembered_rows(const std::vector<NameRow>& rows, const Path& record) {
  std::vector<Json> found(rows.size());
  if (!fs::exists(record)) return found;
  const Json json = read_json(record);
  const JsonFields stored(json, record.string());
  stored.integer("version", 1, format_version);
  std::multimap<std::pair<std::string, Index>, Json> entries;
  for (const Json& entry : stored.get<std::vector<Json>>("rows")) {
    const JsonFields fields(entry, record.string());
    entries.emplace(std::pair(fields.get<std::string>("kind"), fields.get<Index>("number")), entry);
  }
  for (const bool is_exact : {true, false}) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      auto [entry, end] = entries.equal_range({rows[i].kind, rows[i].number});
      for (; entry != end && found[i].is_null(); ++entry) {
        const auto name = JsonFields(entry->second, record.string()).get<std::string>("name");
        if (is_exact ? name != rows[i].name : suggestion(rows[i].name, {name}).empty()) continue;
        found[i] = entries.extract(entry).mapped();
        break;
      }
    }
  }
  return found;
}

}  // namespace

std::vector<NameRow> read_name_rows(const Path& file) {
  std::vector<NameRow> rows;
  const std::string text = fs::exists(file) ? read_text_file(file) : "";
  if (trim(text).empty()) return rows;
  const CsvHeader header = header_of(file, text);
  std::stringbuf input(text);
  for (CsvReader reader = header.open(input); const std::optional<CsvRow> row = reader.next();) {
    if (!header.is_data(*row, file.string())) continue;
    if (const std::optional<NameRow> named =
            parse_name_row(header, *row, fmt::format("{}, line {}", file.string(), row->line)))
      rows.push_back(*named);
  }
  return rows;
}

void append_name_row(const Path& file, const NameRow& row, Permissions withheld) {
  if (!fs::exists(file) || trim(read_text_file(file)).empty()) {
    Target target(file);
    target.withheld = withheld;
    write_file(target, csv_row({"family", "feature", "name"}));
  }
  const std::string text = read_text_file(file);
  const CsvHeader header = header_of(file, text);
  const Index place = column_named(header.row.cells, row.kind);
  if (place < 0) bad_input("{} has no column {}. Add it to the header", file.string(), row.kind);
  std::vector<std::string> cells(header.row.cells.size());
  cells[place] = std::to_string(row.number);
  cells[column_named(header.row.cells, "name")] = row.name;
  append_to_file(file, (text.ends_with('\n') || text.ends_with('\r') ? "" : "\n") + csv_row(cells, header.separator));
}

Json dictionary_identity(const JsonFields& summary) {
  const JsonFields dictionary = summary.object("inputs").object("dictionary");
  return dictionary.has("sha256") ? dictionary.at("sha256") : summary.at("activations_checksum");
}

GivenNames::GivenNames(const RunFolder& folder, const Json& summary) {
  const std::vector<NameRow> rows = read_name_rows(folder.given_names());
  if (rows.empty()) return;
  const JsonFields fields(summary, folder.summary().string());
  const Json dictionary = dictionary_identity(fields);
  const CurrentFamilies current(
      Hdf5Reader(folder.map(main_kernel(fields.get<std::vector<std::string>>("kernels"))), map_format));
  std::vector<Json> entries = remembered_rows(rows, folder.name_record());

  std::map<Index, double> overlaps;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& [kind, number, name] = rows[i];
    Json& entry = entries[i];
    const bool is_family = kind == "family";
    if (entry.is_null()) {
      const Index count = is_family ? current.size() : fields.get<Index>("d_sae");
      if (number >= count)
        bad_input("{} names {} {}, but the run's go from 0 to {}", folder.given_names().string(), kind, number,
                  count - 1);
      entry = {{"kind", kind}, {"number", number}, {"dictionary", dictionary}};
      if (is_family) entry["members"] = current.members(number);
    }
    entry.update({{"name", name}, {"now", Json()}});
    if (entry["dictionary"] != dictionary) continue;
    if (!is_family) {
      entry["now"] = number;
      features_[number] = printable(name);
      continue;
    }
    const auto [family, overlap] =
        current.heir_of(JsonFields(entry, folder.name_record().string()).get<std::vector<FeatureId>>("members"));
    // Of two names for one family the closer wins, and else the later.
    if (family < 0 || overlap < overlaps[family]) continue;
    entry["now"] = family;
    overlaps[family] = overlap;
    families_[family] = printable(name);
  }
  rows_ = entries;
}

std::string GivenNames::of_feature(Index feature) const {
  return features_.contains(feature) ? features_.at(feature) : "";
}

void GivenNames::apply(Families& families) const {
  for (const auto& [family, name] : families_) families.names.at(family) = name;
}

void GivenNames::warn_of_lost() const {
  std::vector<std::string> lost;
  for (const Json& row : rows_) {
    if (row.at("now").is_null()) lost.push_back(row.at("name"));
  }
  if (!lost.empty())
    warn(fmt::format("names.csv: what these names were given to is no longer in this run, so they are not shown: {}",
                     lost));
}

void GivenNames::remember(OwnFiles& files) const {
  const Path name = RunFolder{}.name_record();
  if (rows_.empty() && !files.has(name)) return;
  files.write_exactly(
      name, format_json_line({{"format", names_format}, {"version", format_version}, {"rows", rows_}}) + "\n");
}

}  // namespace mechgraph
