#include "features/importing/delphi_cache.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <ranges>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

std::optional<Range> features_of(const Path& file) {
  const std::string stem = file.stem();
  const std::vector<std::string_view> ends = split(stem, '_');
  if (file.extension() != ".safetensors" || ends.size() != 2) return std::nullopt;
  const Range range{parse_integer(ends[0]).value_or(-1),
                    std::min(parse_integer(ends[1]).value_or(-1), max_features) + 1};
  return range.begin >= 0 && range.size() > 0 ? std::optional(range) : std::nullopt;
}

Path module_folder(const Path& folder) {
  std::vector<std::string> found;
  std::error_code error;
  for (const auto& entry : fs::recursive_directory_iterator(folder, error)) {
    const std::string parent = entry.path().parent_path();
    if (features_of(entry.path()) && std::ranges::count(found, parent) == 0) found.push_back(parent);
  }
  if (found.empty())
    bad_input("{} is not a cache of delphi's, which has files such as 0_4095.safetensors", folder.string());
  std::ranges::sort(found);
  if (found.size() > 1)
    bad_input("{} holds several modules. Choose one of {}", folder.string(), fmt::join(found, ", "));
  return found.front();
}

template <typename Stored, typename Wanted>
std::vector<Wanted> read_as(const SafetensorsFile& file, const std::string& name, Range elements) {
  std::vector<Stored> stored(elements.size());
  file.read(name, std::as_writable_bytes(std::span(stored)), elements.begin * Index{sizeof(Stored)});
  return {stored.begin(), stored.end()};
}

std::vector<Index> read_integers(const SafetensorsFile& file, const std::string& name, Range elements) {
  const std::string& type = file.info(name).dtype;
  if (type == "U16") return read_as<std::uint16_t, Index>(file, name, elements);
  if (type == "U32") return read_as<std::uint32_t, Index>(file, name, elements);
  if (type == "I32") return read_as<std::int32_t, Index>(file, name, elements);
  if (type != "I64") bad_input("{}: {} has the type {}, but must hold integers", file.path().string(), name, type);
  return read_as<Index, Index>(file, name, elements);
}

std::vector<float> read_values(const SafetensorsFile& file, Range elements) {
  const std::string& type = file.info("activations").dtype;
  if (type == "F16") return read_as<_Float16, float>(file, "activations", elements);
  if (type != "F32") bad_input("{}: activations has the type {}, but F16 or F32 is needed", file.path().string(), type);
  return read_as<float, float>(file, "activations", elements);
}

Index entries_of(const SafetensorsFile& file) {
  const Shape& shape = file.info("activations").shape;
  return shape.empty() ? 0 : shape.front();
}

}  // namespace

DelphiCache::DelphiCache(const Path& folder) : folder_(module_folder(folder)) {
  for (const auto& entry : fs::directory_iterator(folder_)) {
    if (const std::optional<Range> features = features_of(entry))
      splits_.emplace_back(*features, SafetensorsFile(entry));
  }
  std::ranges::sort(splits_, {}, [](const Split& split) { return split.features.begin; });
  shape_ = splits_.front().file.info("tokens").shape;
  if (shape_.size() != 2 || rows() * row_tokens() == 0)
    bad_input("{}: tokens must be a matrix that is not empty", folder_.string());
  Index next = 0;
  for (const auto& [features, file] : splits_) {
    if (features.begin != next)
      bad_input("{} has no file, or two, for the features from {}", folder_.string(), std::min(next, features.begin));
    next = features.end;
    file.require_shape("tokens", shape_);
    file.require_shape("activations", {entries_of(file)});
    file.require_shape("locations", {entries_of(file), 3});
  }
  if (next > max_features) bad_input("{} has over {} features", folder_.string(), with_commas(max_features));
}

Index DelphiCache::first_entry(const SafetensorsFile& file, Index row) const {
  // The first and the last range take in every entry beyond them, so that one with a bad row is read and refused.
  if (row == 0 || row == rows()) return row == 0 ? 0 : entries_of(file);
  const auto entries = std::views::iota(Index{0}, entries_of(file));
  const auto is_before = [&](Index entry) {
    return read_integers(file, "locations", {3 * entry, 3 * entry + 1})[0] < row;
  };
  return static_cast<Index>(std::ranges::partition_point(entries, is_before) - entries.begin());
}

void DelphiCache::add_codes(const Split& split, Range rows, std::vector<std::vector<Activation>>& codes) const {
  const std::string name = split.file.path();
  const Range entries{first_entry(split.file, rows.begin), first_entry(split.file, rows.end)};
  if (entries.size() < 0) bad_input("{}: the locations are not in the order of their rows", name);
  const std::vector<Index> locations = read_integers(split.file, "locations", {3 * entries.begin, 3 * entries.end});
  const std::vector<float> values = read_values(split.file, entries);
  for (Index i = 0; i < entries.size(); ++i) {
    const auto at = std::span(locations).subspan(3 * i, 3);
    if (at[0] < rows.begin || at[0] >= rows.end || at[1] < 0 || at[1] >= row_tokens() || at[2] < 0 ||
        at[2] >= split.features.size()) {
      bad_input("{}: locations[{}] is {}, which is out of range, or of the order of the rows", name, entries.begin + i,
                at);
    }
    if (!std::isfinite(values[i])) bad_input("{}: activations[{}] is {}", name, entries.begin + i, values[i]);
    codes[(at[0] - rows.begin) * row_tokens() + at[1]].push_back(
        {static_cast<FeatureId>(split.features.begin + at[2]), values[i]});
  }
}

Slice DelphiCache::read(Range rows, Index vocabulary) const {
  const Range positions{rows.begin * row_tokens(), rows.end * row_tokens()};
  const std::vector<Index> tokens = read_integers(splits_.front().file, "tokens", positions);
  std::vector<std::vector<Activation>> codes(tokens.size());
  for (const Split& split : splits_) {
    if (read_integers(split.file, "tokens", positions) != tokens) {
      bad_input("{} has other tokens than the files beside it", split.file.path().string());
    }
    add_codes(split, rows, codes);
  }
  if (std::ranges::any_of(tokens, [&](Index token) { return token < 0 || token >= vocabulary; })) {
    bad_input("{}: token ids must be from 0 to {}. Check --model.name", folder_.string(), vocabulary - 1);
  }
  Ragged<TokenId> documents;
  documents.push_back_in_pieces(std::vector<TokenId>(tokens.begin(), tokens.end()), row_tokens());
  Slice slice{.first_position = positions.begin};
  slice.add_documents(documents);
  for (const std::vector<Activation>& code : codes) slice.codes.push_back(code);
  return slice;
}

}  // namespace mechgraph
