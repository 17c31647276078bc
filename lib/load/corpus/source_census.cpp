#include "load/corpus/source_census.hpp"

#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "io/utf8.hpp"
#include "load/text/unicode_forms.hpp"

namespace mechgraph {

Index SourceCensus::add(const DocumentRecord& record) {
  number_ = std::exchange(file_, record.extent.file) == record.extent.file ? number_ + 1 : 0;
  if (record.kind != DocumentRecord::Kind::document) return number_;
  hasher_.add(fmt::format("{} {} {}\n", file_, number_, std::span(record.label_hashes).first(fields_.size())));
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    const std::uint32_t value = record.label_hashes.at(field);
    auto& [hashes, first_places, case_variants] = labels_[field];
    if (value == 0 || std::ssize(hashes) > max_label_values || !hashes.insert(value).second) continue;
    const auto [first, is_new] = first_places.try_emplace(record.caseless_label_hashes.at(field), record.extent);
    if (!is_new && case_variants.empty()) case_variants = {first->second, record.extent};
  }
  return number_;
}

void SourceCensus::check() const {
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    if (labels_[field].hashes.empty())
      bad_input("corpus.label-field is {}, but no document has a value in a field or column of that name",
                fields_[field]);
    if (std::ssize(labels_[field].hashes) > max_label_values) {
      bad_input(
          "corpus.label-field {} has over {} different values. A label is for groups of documents, such as languages",
          fields_[field], with_commas(max_label_values));
    }
  }
}

void SourceCensus::warn_of_letter_case(const std::vector<Path>& files, const DocumentOptions& options) const {
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    std::vector<std::string> values;
    LastFile file;
    for (const Extent& place : labels_[field].case_variants) {
      if (const auto document = file.open(files, place, options).next(place.positions.end))
        values.push_back(document->labels.at(field));
    }
    // Hashes of other values may be equal by chance.
    if (values.size() < 2 || case_folded(values[0]) != case_folded(values[1])) continue;
    warn(
        fmt::format("corpus: the label {} has values that differ only in letter case, such as {:?} and {:?}. They "
                    "count as different labels",
                    fields_[field], values[0], values[1]));
  }
}

std::string SourceCensus::fingerprint(const std::vector<std::string>& file_names) {
  return hasher_.add(fmt::format("{} {}", fields_, file_names)).finish();
}

std::vector<std::string> short_file_names(const std::vector<Path>& files) {
  std::vector<std::string> names;
  if (files.empty()) return names;
  Path shared = files.front().lexically_normal().parent_path();
  const auto within_shared = [&](const Path& file) { return file.lexically_normal().lexically_relative(shared); };
  for (const Path& file : files) {
    while (shared.has_relative_path() && *within_shared(file).begin() == "..") shared = shared.parent_path();
  }
  for (const Path& file : files) names.push_back(escape_invalid_bytes(within_shared(file).string()));
  return names;
}

}  // namespace mechgraph
