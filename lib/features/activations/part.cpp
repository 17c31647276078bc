#include "features/activations/part.hpp"

#include <cmath>

#include "base/random.hpp"
#include "base/strings.hpp"
#include "load/text/tokenizer.hpp"

namespace mechgraph {

std::string part_name(Index number) {
  return fmt::format("part-{:05}.h5", number);
}

std::vector<Path> list_parts(const Path& folder) {
  std::vector<Path> parts;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const std::string extension = lower_case(entry.path().extension().string());
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!hidden && (extension == ".h5" || extension == ".hdf5")) parts.push_back(entry.path());
  }
  std::ranges::sort(parts, natural_less, [](const Path& part) { return part.filename().string(); });
  return parts;
}

void write_part(Hdf5Writer& file, const Slice& mine) {
  std::vector<Index> document_offsets = mine.document_starts;
  for (Index& offset : document_offsets) offset -= mine.first_position;
  document_offsets.push_back(std::ssize(mine.tokens));
  file.write("tokens", mine.tokens);
  file.write_offsets("document_offsets", document_offsets);
  file.write_offsets("offsets", mine.codes.offsets);
  file.write("features", column(mine.codes.values, &Activation::feature));
  file.write("values", column(mine.codes.values, &Activation::value));
  file.write("high_norm_positions", mine.high_norm_positions);
}

std::vector<Index> read_high_norm_positions(const Path& part) {
  const Hdf5Reader file(part, part_format);
  return file.has("high_norm_positions") ? file.read<Index>("high_norm_positions") : std::vector<Index>();
}

PartReader::PartReader(const Path& path) : file_(path, part_format), d_sae_(file_.integer_attribute("d_sae")) {
  if (d_sae_ < 1 || d_sae_ > max_features) {
    bad_input("{}: d_sae is {}, but must be from 1 to {}", path.string(), d_sae_, max_features);
  }
  const Index length = file_.length("tokens");
  const auto require_span = [&](const std::string& offsets, const std::string& into) {
    const Index size = file_.length(offsets);
    if (size == 0 || file_.read<Index>(offsets, {0, 1}).front() != 0 ||
        file_.read<Index>(offsets, {size - 1, size}).front() != file_.length(into)) {
      bad_input("{}: {} must start at 0 and end at {}, the length of {}", path.string(), offsets, file_.length(into),
                into);
    }
  };
  if (file_.length("offsets") != length + 1) {
    bad_input("{}: offsets has {} entries, but {} tokens need {}", path.string(), file_.length("offsets"), length,
              length + 1);
  }
  require_span("offsets", "features");
  require_span("offsets", "values");
  require_span("document_offsets", "tokens");
  document_offsets_ = file_.read_offsets("document_offsets", {0, file_.length("document_offsets") - 1});
  // Empty documents do not count.
  document_offsets_.erase(std::ranges::unique(document_offsets_).begin(), document_offsets_.end());
}

PartReader::PartReader(const Path& folder, const Manifest& manifest, const PartInfo& part)
    : PartReader(folder / part.file) {
  if (tokens() != part.tokens || d_sae_ != manifest.d_sae ||
      file_.text_attribute("fingerprint").value_or("") != manifest.fingerprint) {
    bad_input(
        "{} is not the part that the manifest describes. The command that collected it makes it again, with --force",
        file_.path().string());
  }
}

Slice PartReader::read_tokens(Range range, Index part_position) const {
  Slice slice{.first_position = part_position + range.begin};
  for (const Index token : file_.read<Index>("tokens", range)) {
    if (token < 0 || token >= max_vocabulary) {
      bad_input("{}: tokens[{}] is {}, but a token id is from 0 to {}", file_.path().string(),
                range.begin + std::ssize(slice.tokens), token, max_vocabulary - 1);
    }
    slice.tokens.push_back(static_cast<TokenId>(token));
  }
  for (auto start = std::ranges::lower_bound(document_offsets_, range.begin); *start < range.end; ++start) {
    slice.document_starts.push_back(part_position + *start);
  }
  return slice;
}

Range PartReader::window(Index token, Index radius) const {
  const auto next = std::ranges::upper_bound(document_offsets_, token);
  if (next == document_offsets_.end()) bad_input("{} has no token {}", file_.path().string(), token);
  return {std::max(token - radius, *(next - 1)), std::min(token + radius + 1, *next)};
}

std::vector<std::uint64_t> PartReader::window_hashes(Range range, Index radius) const {
  const Range around{window(range.begin, radius).begin, window(range.end - 1, radius).end};
  const std::vector<TokenId> tokens = read_tokens(around, 0).tokens;
  std::vector<std::uint64_t> hashes;
  hashes.reserve(range.size());
  for (Index token = range.begin; token < range.end; ++token) {
    const Range near = window(token, radius);
    std::uint64_t hash = mix_bits(token - near.begin + 1);
    for (Index i = near.begin; i < near.end; ++i) hash = mix_bits(hash + tokens[i - around.begin] + 1);
    hashes.push_back(hash);
  }
  return hashes;
}

SparseCodes PartReader::read_codes(Range range) const {
  const std::string name = file_.path().string();
  const std::vector<Index> offsets = file_.read_offsets("offsets", range);
  const Range entries{offsets.front(), offsets.back()};
  // HDF5 clamps an id that is too large for 32 bits, which leaves it out of range.
  const auto features = file_.read<FeatureId>("features", entries);
  const auto values = file_.read<float>("values", entries);

  SparseCodes codes;
  codes.values.reserve(values.size());
  for (Index token = 0; token < range.size(); ++token) {
    for (Index at = offsets[token]; at < offsets[token + 1]; ++at) {
      const Activation activation{features[at - entries.begin], values[at - entries.begin]};
      if (activation.feature < 0 || activation.feature >= d_sae_) {
        bad_input("{}: features[{}] is {}, but d_sae is {}", name, at, activation.feature, d_sae_);
      }
      if (!std::isfinite(activation.value)) bad_input("{}: values[{}] is {}", name, at, activation.value);
      if (activation.value != 0) codes.values.push_back(activation);
    }
    const auto row = std::span(codes.values).subspan(codes.total());
    if (!std::ranges::is_sorted(row, {}, &Activation::feature)) std::ranges::sort(row, {}, &Activation::feature);
    if (const auto twice = std::ranges::adjacent_find(row, {}, &Activation::feature); twice != row.end()) {
      bad_input("{}: token {} has feature {} twice", name, range.begin + token, twice->feature);
    }
    codes.end_row();
  }
  return codes;
}

}  // namespace mechgraph
