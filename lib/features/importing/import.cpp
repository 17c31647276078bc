#include "features/importing/import.hpp"

#include "base/files.hpp"
#include "base/progress.hpp"
#include "features/activations/activations.hpp"
#include "features/activations/collect.hpp"
#include "features/activations/part.hpp"
#include "features/importing/delphi_cache.hpp"
#include "io/hash.hpp"
#include "io/json_parser.hpp"
#include "job/ranks/partition.hpp"
#include "load/text/tokenizer.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

/// The tokens that each rank adds to a part.
constexpr Index part_tokens = 1 << 18;
/// Parts without a manifest count as finished, so they wait in this folder until all are there.
constexpr const char* staging_folder = "importing";

std::vector<std::string> vocabulary_of(const DelphiCache& cache, ModelSettings model) {
  if (const Path file = cache.folder() / "config.json"; model.name.empty() && fs::exists(file)) {
    model.name = JsonFields(read_json(file), file).get<std::string>("model_name", "");
  }
  if (model.name.empty())
    bad_input("{} names no model. Give the tokens' model with --model.name", cache.folder().string());
  return Tokenizer(locate_tokenizer(model, HubSettings::from_environment())).vocabulary();
}

/// Collective.
void write_parts(Output& out, const DelphiCache& cache, Index vocabulary, const std::string& fingerprint) {
  const Communicator& comm = out.comm();
  const Index step = comm.size() * ceil_div(part_tokens, cache.row_tokens());
  Progress progress("import", "rows", cache.rows());
  for (Index first = 0; first < cache.rows(); first += step) {
    const Range mine = BlockPartition{std::min(step, cache.rows() - first), comm.size()}.range(comm.rank());
    const Slice slice = comm.agreed([&] { return cache.read({first + mine.begin, first + mine.end}, vocabulary); });
    Hdf5Writer file(comm, out.target(Path(staging_folder) / part_name(first / step), fingerprint), part_format);
    write_part(file, slice);
    file.set_attribute("d_sae", cache.d_sae());
    file.commit();
    progress.update(std::min(first + step, cache.rows()));
  }
}

/// The manifest comes before the parts, so that it can tell if a kill has left some out.
void put_in_place(Output& out, const Stage& stage, const Manifest& manifest,
                  const std::vector<std::string>& vocabulary) {
  const Path folder = RunFolder{}.activations();
  write_json(out.target(folder / vocabulary_file, stage.fingerprint), vocabulary);
  write_json(out.target(stage.file, stage.fingerprint), manifest.to_json());
  for (const PartInfo& part : manifest.parts) out.files().move(Path(staging_folder) / part.file, folder / part.file);
}

void clear_staging(OwnFiles& files) {
  files.retire(staging_folder);
  files.remove_retired();
}

}  // namespace

Manifest import_delphi(Output& out, const Path& cache_folder, const ModelSettings& model) {
  const Communicator& comm = out.comm();
  const DelphiCache cache = comm.agreed([&] { return DelphiCache(cache_folder); });
  const std::vector<std::string> vocabulary = comm.root_first([&] { return vocabulary_of(cache, model); });
  const std::vector<Path> files = list_files(cache.folder(), ".safetensors");
  const std::string fingerprint = comm.from_root([&] {
    std::string inputs = Json(vocabulary).dump();
    for (const Path& file : files) inputs += sha256_of_file(file);
    return fingerprint_of(inputs, {});
  });
  const RunFolder names;
  const JobPlan plan{.texts = files,
                     .costly = {costly_activations(names.activations(), fingerprint, "other activations")}};
  out.open(files);
  Stage stage = collection_stage(out, names.activations(), fingerprint);
  stage.dependents = names.made_from_graphs();
  stage.dependents.push_back(names.motifs());
  stage.dependents.insert(stage.dependents.end(), {names.config(), names.sources(), names.activations()});
  // The old files stay until the whole cache has proved sound, so at first this only previews the job.
  Output preview(comm, out.destination(), run_format, Locking::none);
  preview.start(plan);
  if (preview.due({stage}).empty()) {
    note("import: already done");
    return comm.agreed([&] { return read_manifest(out.folder() / names.activations()); });
  }
  comm.on_root([&] {
    clear_staging(out.files());
    const std::vector<Path> others = list_parts(out.folder() / staging_folder);
    if (!others.empty())
      bad_input("{} would be taken for a part. Move it, or choose another --out", others.front().string());
  });
  try {
    write_parts(out, cache, std::ssize(vocabulary), fingerprint);
    Manifest manifest = Activations(comm, out.folder() / staging_folder).manifest();
    out.start(plan);
    out.due({stage});
    comm.on_root([&] { put_in_place(out, stage, manifest, vocabulary); });
    return manifest;
  } catch (const AgreedError&) {
    comm.on_root([&] { clear_staging(out.files()); });
    throw;
  }
}

}  // namespace mechgraph
