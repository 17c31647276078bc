#include "features/pipeline/detail_stages.hpp"

#include <fstream>

#include "base/files.hpp"
#include "base/progress.hpp"
#include "features/kernels/map_file.hpp"
#include "features/pipeline/logits.hpp"
#include "features/pipeline/neighbor_likeness.hpp"
#include "features/pipeline/origin.hpp"
#include "features/profiles/event_words.hpp"
#include "features/profiles/profiling.hpp"
#include "features/results/fingerprints.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {
namespace {

/// Collective. Whether `work` finds what it needs on all ranks.
bool is_possible(const Communicator& comm, std::string_view what, const std::function<void()>& work) try {
  return comm.root_first([&] {
    work();
    return true;
  });
} catch (const AgreedError& error) {
  warn(fmt::format("{} are left out: {}", what, error.what()));
  return false;
}

}  // namespace

std::vector<std::string> DetailStages::shown_in() const {
  return {names_.summary(), names_.report_page()};
}

std::vector<std::string> DetailStages::made_from_sources() const {
  // Only the profiles are made from them, so a run without profiles stays finished.
  if (!comm_.is_root() || !std::filesystem::exists(folder_.profiles())) return {};
  std::vector<std::string> names = shown_in();
  names.push_back(names_.profiles());
  return names;
}

Stage DetailStages::sources(const std::shared_ptr<const ModelText>& text, TracedTexts& traced) const {
  const std::string fingerprint = fingerprint_of(activations_->fingerprint() + text->corpus.sources_fingerprint(), {});
  const auto make = [this, text, &traced, fingerprint](const Target& target) {
    const TracedSources& sources = traced.try_emplace(text, comm_, text->corpus, activations_->tokens()).first->second;
    comm_.on_root([&] { sources.write(target, fingerprint, activations_->fingerprint()); });
  };
  return {"sources", names_.sources(), fingerprint, made_from_sources(), make};
}

Path DetailStages::original_sources() const {
  if (settings_->activations.empty()) return folder_.sources();
  return RunFolder{std::filesystem::weakly_canonical(activations_->folder()).parent_path()}.sources();
}

std::string DetailStages::sources_fingerprint() const {
  return comm_.from_root([&] {
    const std::optional<SourceFile> file = SourceFile::open(original_sources());
    return file && file->activations() == activations_->fingerprint() ? file->fingerprint() : "";
  });
}

std::vector<Stage> DetailStages::given_sources() const {
  const Path theirs = original_sources();
  const std::string fingerprint = sources_fingerprint();
  const auto make = [this, theirs](const Target& target) {
    comm_.on_root([&] {
      AtomicFile copy(target);
      std::ofstream stream(copy.temporary(), std::ios::binary);
      if (!(stream << open_file(theirs).rdbuf()).flush()) cannot_write(target.path, errno);
      copy.commit();
    });
  };
  if (fingerprint.empty()) return {};
  return {{"sources", names_.sources(), fingerprint, made_from_sources(), make}};
}

Stage DetailStages::profiles() const {
  const std::string of_sources = sources_fingerprint();
  const std::string fingerprint = profiles_fingerprint(graphs_fingerprint(), of_sources, settings_->seed);
  const auto make = [this, fingerprint, has_sources = !of_sources.empty()](const Target& target) {
    std::optional<SourceFile> sources =
        comm_.agreed([&] { return has_sources ? SourceFile::open(folder_.sources()) : std::nullopt; });
    std::vector<Profile> mine =
        profile_features(comm_, *activations_, sources, settings_->graph.window, settings_->seed);
    const Range block = BlockPartition{activations_->manifest().d_sae, comm_.size()}.range(comm_.rank());
    const GraphFile graphs = comm_.agreed([&] { return GraphFile(folder_.graphs()); });
    add_event_words(comm_, *activations_, graphs, block.begin, mine);
    write_profiles(comm_, target, mine, fingerprint);
  };
  std::vector<std::string> dependents = shown_in();
  dependents.insert(dependents.end(), {names_.features(), names_.families()});
  // The activations have no sources now, so any that are here were of earlier ones.
  if (of_sources.empty()) dependents.push_back(names_.sources());
  return {"profiles", names_.profiles(), fingerprint, dependents, make};
}

std::optional<Stage> DetailStages::logits(const RunSettings& origin, const std::shared_ptr<const Decoder>& decoder,
                                          const Device& device, bool has_collected) const {
  const Manifest& manifest = activations_->manifest();
  HubSettings hub = HubSettings::for_rank(comm_.rank());
  // The job that collects has checked the files, and may download.
  hub.hashes = hub.hashes && !has_collected;
  hub.offline = hub.offline || !has_collected;
  std::shared_ptr<const DecoderLogits> lens;
  std::string fingerprint;
  const auto locate = [&] {
    if (!decoder) return;
    const PretrainedDictionary dictionary = locate_origin(origin, manifest.inputs, manifest.d_sae, hub);
    const std::optional<LensFile> jacobian =
        LensFile::open_if_better(folder_, lens_identity(manifest.inputs, manifest.total().checksum_text()));
    lens = std::make_shared<const DecoderLogits>(dictionary, jacobian, hub, device);
    fingerprint =
        logits_fingerprint(graphs_fingerprint(), decoder->sha256,
                           (manifest.inputs.are_known() ? manifest.inputs.model.sha256 : dictionary.model.sha256),
                           dictionary.recipe.predicted().name() + (jacobian ? jacobian->trial().lens_fingerprint : ""));
  };
  if (!is_possible(comm_, "the logits", locate)) return std::nullopt;

  comm_.broadcast(fingerprint);
  const auto make = [this, lens, decoder, fingerprint,
                     workers = has_collected ? comm_.size() : 1](const Target& target) {
    std::vector<FeatureId> mine;
    ExtremeLogits found;
    comm_.agree([&] {
      if (!lens) return;
      const std::vector<FeatureId> ids = GraphFile(folder_.graphs()).feature_ids();
      const Range batches = BlockPartition{ceil_div(std::ssize(ids), lens->batch()), workers}.range(comm_.rank());
      const auto start_of = [&](Index batch) { return ids.begin() + std::min(batch * lens->batch(), std::ssize(ids)); };
      mine.assign(start_of(batches.begin), start_of(batches.end));
      const std::vector<std::string>& vocabulary = activations_->vocabulary();
      found = lens->extremes(*decoder, mine, vocabulary.empty() ? max_vocabulary : std::ssize(vocabulary));
    });
    found.per_feature = comm_.broadcast_value(found.per_feature);
    write_logits(comm_, target, mine, found, fingerprint);
  };
  return Stage{"logits", names_.logits(), fingerprint, shown_in(), make};
}

Stage DetailStages::neighbors(const std::shared_ptr<const Decoder>& decoder) const {
  const std::string fingerprint = comm_.from_root([&] {
    const std::string of_maps = neighbors_fingerprint(folder_, settings_->kernel);
    // A file that was made with the decoder has more than can be measured without it.
    const std::string stored = stored_fingerprint(folder_.neighbors(), neighbors_format);
    if (!decoder) return stored.starts_with(of_maps) ? stored : of_maps;
    return of_maps + decoder->sha256;
  });
  const auto make = [this, decoder, fingerprint](const Target& target) {
    const GraphFile graphs = comm_.agreed([&] { return GraphFile(folder_.graphs()); });
    std::map<std::string, NeighborLists> maps;
    comm_.agree([&] {
      for (const std::string& kernel : settings_->kernel.types)
        maps[kernel] = read_map(folder_.map(kernel), graphs).neighbors;
    });
    const auto all =
        measure_likeness(comm_, graphs, settings_->kernel_inputs(), maps, activations_->folder(), decoder.get());
    comm_.on_root([&] { write_likeness(target, all, fingerprint); });
  };
  return {"neighbors", names_.neighbors(), fingerprint, shown_in(), make};
}

std::vector<Stage> DetailStages::with_weights(const Device& device, bool has_collected) const {
  const RunSettings origin = comm_.agreed([&] { return with_origin(*settings_); });
  HubSettings hub = HubSettings::for_rank(comm_.rank());
  hub.offline = true;
  std::shared_ptr<const Decoder> decoder;
  const auto load = [&] {
    if (has_collected || comm_.is_root()) decoder = load_decoder(origin.dictionary, activations_->manifest(), hub);
  };
  const bool has_decoder =
      !origin.dictionary.name.empty() && is_possible(comm_, "the logits and the decoder's cosines", load);
  std::vector<Stage> stages;
  if (!has_decoder) {
    decoder.reset();
  } else if (std::optional<Stage> stage = logits(origin, decoder, device, has_collected)) {
    stages.push_back(std::move(*stage));
  }
  stages.push_back(neighbors(decoder));
  return stages;
}

}  // namespace mechgraph
