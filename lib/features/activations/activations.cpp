#include "features/activations/activations.hpp"

#include "base/hash.hpp"
#include "base/progress.hpp"
#include "features/activations/part.hpp"
#include "storage/run_folder.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// Tokens and nonzeros together, on average.
constexpr Index slice_items = Index{1} << 20;

struct SlicePlace {
  Index part = 0;
  Range tokens;
};

std::vector<SlicePlace> cut_into_slices(const std::vector<PartInfo>& parts) {
  std::vector<SlicePlace> places;
  for (Index part = 0; part < std::ssize(parts); ++part) {
    const Index tokens = parts[part].tokens;
    const Index count = std::min(tokens, ceil_div(tokens + parts[part].nonzeros, slice_items));
    for (Index i = 0; i < count; ++i) places.push_back({part, {tokens * i / count, tokens * (i + 1) / count}});
  }
  return places;
}

/// The sizes of parts that were made elsewhere.
Manifest describe_parts(const Path& folder) {
  Manifest manifest;
  Index position = 0;
  for (const Path& path : list_parts(folder)) {
    const PartReader part(path);
    if (part.file().text_attribute("fingerprint")) {
      bad_input("the activations in {} are unfinished. Run the command that collects them again", folder.string());
    }
    if (manifest.d_sae != 0 && part.d_sae() != manifest.d_sae) {
      bad_input("{} has d_sae {}, but the parts before it have {}", path.string(), part.d_sae(), manifest.d_sae);
    }
    manifest.d_sae = part.d_sae();
    manifest.parts.push_back({path.filename().string(), position, part.tokens(), 0, part.nonzeros()});
    position += part.tokens();
  }
  if (manifest.parts.empty()) bad_input("{} has no activation parts, such as {}", folder.string(), part_name(0));
  if (position == 0) bad_input("the activations in {} have no tokens", folder.string());
  return manifest;
}

}  // namespace

Activations::Activations(const Communicator& comm, const Path& folder) : comm_(comm), folder_(folder) {
  if (const Path inner = RunFolder{folder}.activations(); fs::is_directory(inner)) folder_ = inner;
  find_manifest();
  if (manifest_.fingerprint.empty()) survey();
  comm.agree([&] { read_vocabulary(); });
}

void Activations::find_manifest() {
  std::string text;
  comm_.on_root([&] {
    if (!fs::is_directory(folder_)) bad_input("--activations must be a folder, and {} is not", folder_.string());
    const Path file = folder_ / manifest_file;
    text = (fs::exists(file) ? read_json(file) : describe_parts(folder_).to_json()).dump();
  });
  comm_.broadcast(text);
  comm_.agree([&] { manifest_ = Manifest::from_json({Json::parse(text), (folder_ / manifest_file).string()}); });
}

void Activations::survey() {
  std::vector<std::uint64_t> checksums(manifest_.parts.size());
  std::vector<Index> documents(manifest_.parts.size());
  std::vector<Index> nonzeros(manifest_.parts.size());
  std::vector<Index>& counts = manifest_.token_counts;
  Progress progress("checking the activations", "tokens", manifest_.total().tokens);
  scan_slices(true, [&](const Slice& slice, Index part) {
    checksums[part] += slice.checksum();
    documents[part] += std::ssize(slice.document_starts);
    nonzeros[part] += slice.codes.total();
    for (const TokenId token : slice.tokens) {
      if (token >= std::ssize(counts)) counts.resize(token + 1);
      ++counts[token];
    }
    progress.update(slice.first_position);
  });
  counts.resize(comm_.max(std::ssize(counts)));
  comm_.sum_in_place(checksums);
  for (std::vector<Index>* sums : {&documents, &nonzeros, &counts}) comm_.sum_in_place(*sums);
  for (std::size_t i = 0; i < manifest_.parts.size(); ++i) {
    manifest_.parts[i].checksum = checksums[i];
    manifest_.parts[i].documents = documents[i];
    manifest_.parts[i].nonzeros = nonzeros[i];
  }
}

void Activations::read_vocabulary() {
  const Path file = folder_ / vocabulary_file;
  if (!fs::exists(file)) return;
  const Json json = read_json(file);
  if (!json.is_array() || !std::ranges::all_of(json, &Json::is_string)) {
    bad_input("{} must be an array of strings: the text of each token id, in order", file.string());
  }
  vocabulary_ = json.get<std::vector<std::string>>();
  if (vocabulary_.size() < manifest_.token_counts.size()) {
    bad_input("{} has {} tokens, but the ids go up to {}", file.string(), vocabulary_.size(),
              manifest_.token_counts.size() - 1);
  }
}

std::string Activations::fingerprint() const {
  return sha256(Json{manifest_.d_sae, manifest_.total().to_json(), vocabulary_}.dump());
}

void Activations::scan_slices(bool with_codes, const std::function<void(const Slice&, Index)>& visit) const {
  const std::vector<SlicePlace> places = cut_into_slices(manifest_.parts);
  std::optional<PartReader> reader;
  for (Index first = 0; first < std::ssize(places); first += comm_.size()) {
    const Index mine = first + comm_.rank();
    const SlicePlace place = mine < std::ssize(places) ? places[mine] : SlicePlace{};
    Slice slice;
    comm_.agree([&] {
      if (place.tokens.size() == 0) return;
      const PartInfo& part = manifest_.parts[place.part];
      const Path path = folder_ / part.file;
      if (!reader || reader->file().path() != path) reader.emplace(path);
      if (reader->tokens() != part.tokens || reader->d_sae() != manifest_.d_sae) {
        bad_input("{} is not the part that the manifest describes", path.string());
      }
      slice = reader->read_tokens(place.tokens, part.first_position);
      if (with_codes) slice.codes = reader->read_codes(place.tokens);
    });
    visit(slice, place.part);
  }
}

void Activations::scan(const Visitor& visit) const {
  std::vector<std::uint64_t> checksums(manifest_.parts.size());
  scan_slices(true, [&](const Slice& slice, Index part) {
    checksums[part] += slice.checksum();
    visit(slice);
  });
  comm_.sum_in_place(checksums);
  comm_.on_root([&] {
    for (std::size_t i = 0; i < checksums.size(); ++i) {
      if (checksums[i] == manifest_.parts[i].checksum) continue;
      bad_input("{} is damaged: it does not match its checksum. Delete it and collect again",
                (folder_ / manifest_.parts[i].file).string());
    }
  });
}

void Activations::scan_tokens(const Visitor& visit) const {
  scan_slices(false, [&](const Slice& slice, Index /*part*/) { visit(slice); });
}

}  // namespace mechgraph
