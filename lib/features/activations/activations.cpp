#include "features/activations/activations.hpp"

#include "base/progress.hpp"
#include "features/activations/part.hpp"
#include "features/activations/run_folder.hpp"
#include "io/json_parser.hpp"
#include "job/known_results.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// The size of a slice on average, in tokens and nonzeros together.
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
    // If the parts lie in the run's own folder, pass over the run's other HDF5 files.
    if (std::ranges::count(RunFolder{}.data_files(), path.filename()) > 0 && KnownResults().contain(path)) continue;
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
  if (manifest.parts.empty()) {
    bad_input("{} has no activation parts, such as {}. For delphi's cache, see `mechgraph import delphi`",
              folder.string(), part_name(0));
  }
  if (position == 0) bad_input("the activations in {} have no tokens", folder.string());
  return manifest;
}

/// Follows the slices of a scan, and tells the document of each of their tokens.
class DocumentCounter {
 public:
  /// Collective.
  std::vector<Index> documents_of(const Communicator& comm, const Slice& slice) {
    const std::vector<Index> starts = comm.all_gather_value(std::ssize(slice.document_starts));
    Index document = std::reduce(starts.begin(), starts.begin() + comm.rank(), started_ - 1);
    started_ = std::reduce(starts.begin(), starts.end(), started_);
    std::vector<Index> documents(slice.tokens.size());
    for (const Index start : slice.document_starts) documents[start - slice.first_position] = 1;
    for (Index& entry : documents) entry = document += entry;
    return documents;
  }

 private:
  Index started_ = 0;
};

}  // namespace

Path parts_folder(const Path& folder) {
  const Path inner = RunFolder{folder}.activations();
  return fs::is_directory(inner) ? inner : folder;
}

Manifest read_manifest(const Path& parts_folder) {
  if (!fs::is_directory(parts_folder)) bad_input("there is no folder of activations at {}", parts_folder.string());
  const Path file = parts_folder / manifest_file;
  return fs::exists(file) ? Manifest::from_json({read_json(file), file.string()}) : describe_parts(parts_folder);
}

std::vector<Path> activation_files(const Path& folder) {
  const Path parts = parts_folder(folder);
  std::vector<Path> files{parts / manifest_file, parts / vocabulary_file};
  for (const PartInfo& part : read_manifest(parts).parts) files.push_back(parts / part.file);
  std::erase_if(files, [](const Path& file) { return !fs::exists(file); });
  return files;
}

Activations::Activations(const Communicator& comm, const Path& folder) : comm_(comm), folder_(parts_folder(folder)) {
  find_manifest();
  if (manifest_.fingerprint.empty()) survey();
  comm.agree([&] { read_vocabulary(); });
}

Activations Activations::half(Index parity) const {
  Half half{parity, std::vector<Index>(manifest_.token_counts.size())};
  DocumentCounter counter;
  scan_tokens([&](const Slice& slice) {
    const std::vector<Index> documents = counter.documents_of(comm_, slice);
    for (std::size_t i = 0; i < documents.size(); ++i) {
      if (documents[i] % 2 == parity) ++half.token_counts.at(slice.tokens[i]);
    }
  });
  comm_.sum_in_place(half.token_counts);
  Activations view = *this;
  view.half_ = std::move(half);
  return view;
}

void Activations::find_manifest() {
  std::string text;
  comm_.on_root([&] { text = read_manifest(folder_).to_json().dump(); });
  comm_.broadcast(text);
  comm_.agree([&] { manifest_ = Manifest::from_json({Json::parse(text), (folder_ / manifest_file).string()}); });
}

void Activations::survey() {
  std::vector<std::uint64_t> checksums(manifest_.parts.size());
  std::vector<Index> documents(manifest_.parts.size());
  std::vector<Index> nonzeros(manifest_.parts.size());
  // An import has counted the tokens once already.
  std::vector<Index>& counts = manifest_.token_counts;
  counts.clear();
  Progress progress("checking the activations", "tokens", manifest_.total().tokens);
  scan_slices({.codes = true}, [&](const Slice& slice, Index part) {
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
  return activations_fingerprint(manifest_.d_sae, manifest_.total(), vocabulary_);
}

void Activations::scan_slices(const ScanParts& wanted, const std::function<void(Slice&, Index)>& visit) const {
  const std::vector<SlicePlace> places = cut_into_slices(manifest_.parts);
  std::optional<PartReader> reader;
  for (Index first = 0; first < std::ssize(places); first += comm_.size()) {
    comm_.stop_if_requested();
    const Index mine = first + comm_.rank();
    const SlicePlace place = mine < std::ssize(places) ? places[mine] : SlicePlace{};
    Slice slice;
    comm_.agree([&] {
      if (place.tokens.size() == 0) return;
      const PartInfo& part = manifest_.parts[place.part];
      const Path path = folder_ / part.file;
      if (!reader || reader->file().path() != path) reader.emplace(folder_, manifest_, part);
      slice = reader->read_tokens(place.tokens, part.first_position);
      if (wanted.codes) slice.codes = reader->read_codes(place.tokens);
      if (wanted.window_radius) slice.window_hashes = reader->window_hashes(place.tokens, *wanted.window_radius);
    });
    visit(slice, place.part);
  }
}

void Activations::scan(const Visitor& visit, std::optional<Index> window_radius) const {
  std::vector<std::uint64_t> checksums(manifest_.parts.size());
  DocumentCounter counter;
  scan_slices({true, window_radius}, [&](Slice& slice, Index part) {
    checksums[part] += slice.checksum();
    if (half_) {
      const std::vector<Index> documents = counter.documents_of(comm_, slice);
      SparseCodes kept;
      for (Index i = 0; i < slice.codes.rows(); ++i) {
        kept.push_back(has_document(documents[i]) ? slice.codes[i] : std::span<const Activation>());
      }
      slice.codes = std::move(kept);
    }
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
  scan_slices({}, [&](const Slice& slice, Index /*part*/) { visit(slice); });
}

}  // namespace mechgraph
