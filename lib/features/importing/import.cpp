#include "features/importing/import.hpp"

#include "base/progress.hpp"
#include "features/activations/activations.hpp"
#include "features/activations/part.hpp"
#include "features/importing/delphi_cache.hpp"
#include "parallel/partition.hpp"
#include "storage/folder_lock.hpp"
#include "text/tokenizer.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// For each rank, in a part.
constexpr Index part_tokens = 1 << 18;

std::vector<std::string> vocabulary_of(const DelphiCache& cache, ModelSettings model) {
  if (const Path file = cache.folder() / "config.json"; model.name.empty() && fs::exists(file)) {
    model.name = JsonFields(read_json(file), file).get<std::string>("model_name", "");
  }
  if (model.name.empty())
    bad_input("{} names no model. Give the tokens' model with --model.name", cache.folder().string());
  return Tokenizer(locate_tokenizer(model, HubSettings::from_environment())).vocabulary();
}

/// Collective.
void write_parts(const Communicator& comm, const DelphiCache& cache, Index vocabulary, const Path& folder) {
  const Index step = comm.size() * ceil_div(part_tokens, cache.row_tokens());
  Progress progress("import", "rows", cache.rows());
  for (Index first = 0; first < cache.rows(); first += step) {
    const Range mine = BlockPartition{std::min(step, cache.rows() - first), comm.size()}.range(comm.rank());
    const Slice slice = comm.agreed([&] { return cache.read({first + mine.begin, first + mine.end}, vocabulary); });
    Hdf5Writer file(comm, folder / part_name(first / step), part_format);
    write_part(file, slice);
    file.set_attribute("d_sae", cache.d_sae());
    file.commit();
    progress.update(std::min(first + step, cache.rows()));
  }
}

}  // namespace

Manifest import_delphi(const Communicator& comm, const Path& cache_folder, const ModelSettings& model,
                       const Destination& out) {
  const DelphiCache cache = comm.agreed([&] { return DelphiCache(cache_folder); });
  const std::vector<std::string> vocabulary = comm.root_first([&] { return vocabulary_of(cache, model); });
  const RunFolder folder{out.folder};
  // Parts without a manifest count as finished, so they get their place only when all are there.
  const Path unfinished = folder.root / "importing";
  std::optional<FolderLock> lock;
  comm.on_root([&] {
    folder.require_no_other_use("", out.force);
    if (fs::exists(folder.activations()) && !out.force) {
      bad_input("{} holds activations. Choose another --out, or replace them with --force", folder.root.string());
    }
    lock.emplace(folder.root);
    fs::remove_all(unfinished);
    make_folder(unfinished);
    write_json(unfinished / vocabulary_file, vocabulary);
  });
  try {
    write_parts(comm, cache, std::ssize(vocabulary), unfinished);
    Manifest manifest = Activations(comm, unfinished).manifest();
    comm.on_root([&] {
      folder.remove_graphs();
      fs::remove_all(folder.activations());
      rename_durably(unfinished, folder.activations());
    });
    return manifest;
  } catch (const AgreedError&) {
    if (comm.is_root()) fs::remove_all(unfinished);
    throw;
  }
}

}  // namespace mechgraph
