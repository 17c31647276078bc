#include "features/documents/stored_documents.hpp"

#include "job/migrate/results.hpp"

namespace mechgraph {
namespace {

std::optional<RunReader> open_if_mapped(const RunFolder& folder) {
  const bool is_only_collected =
      folder.summary_format() == run_format && read_result<RunSummary>(folder.summary()).kernels.empty();
  return is_only_collected ? std::nullopt : std::optional<RunReader>(folder.root);
}

Path activations_of(const RunFolder& folder) {
  const Path given = RunSettings::read(folder.config()).activations;
  return given.empty() ? folder.activations() : given;
}

}  // namespace

StoredDocuments::StoredDocuments(const Communicator& comm, const Path& root)
    : folder{root},
      run(comm.agreed([&] { return open_if_mapped(folder); })),
      activations(comm, comm.agreed([&] { return activations_of(folder); })),
      vocabulary(activations.vocabulary()),
      source_file(comm.agreed([&] { return SourceFile::open(folder.sources()); })) {
  const PartInfo total = activations.manifest().total();
  comm.agree([&] {
    if (total.checksum_text() != read_result<RunSummary>(folder.summary()).activations_checksum)
      bad_input("{} no longer holds the activations of {}", activations.folder().string(), root.string());
    if (!source_file) return;
    if (source_file->activations() != activations.fingerprint())
      bad_input("{} is another run's. Delete it, and repeat the run", folder.sources().string());
    table = source_file->table();
    sources = source_file->read_all(total.tokens);
  });
  if (count() > 0) return;
  sources.positions.clear();
  activations.scan_tokens([&](const Slice& slice) {
    std::ranges::copy(comm.all_gather(slice.document_starts), std::back_inserter(sources.positions));
  });
  sources.numbers.resize(sources.positions.size());
  std::iota(sources.numbers.begin(), sources.numbers.end(), 0);
  sources.positions.push_back(total.tokens);
}

Range StoredDocuments::share(const Communicator& comm) const {
  const auto first_of = [&](Index rank) {
    return std::ranges::lower_bound(sources.positions, sources.positions.back() * rank / comm.size()) -
           sources.positions.begin();
  };
  return {first_of(comm.rank()), comm.rank() + 1 == comm.size() ? count() : first_of(comm.rank() + 1)};
}

std::vector<Path> StoredDocuments::texts() const {
  return {folder.summary(), activations.folder() / activations.manifest().parts.front().file};
}

}  // namespace mechgraph
