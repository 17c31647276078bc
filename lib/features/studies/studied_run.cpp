#include "features/studies/studied_run.hpp"

#include "base/progress.hpp"
#include "features/pipeline/moved_set.hpp"
#include "features/pipeline/origin.hpp"
#include "job/ranks/partition.hpp"
#include "similarity/kmeans.hpp"

namespace mechgraph {

StudiedRun::StudiedRun(Output& output, StudySettings study_settings)
    : out(&output),
      comm(output.comm()),
      settings(std::move(study_settings)),
      run(RunReader::open(output.folder(), output)),
      origin(comm.root_first([&] { return with_origin(run.settings, MovedSet(settings.moved).of(run)); })),
      inputs(run.settings.kernel_inputs()) {
  comm.agree([&] { mine = run.graphs.read(BlockPartition{run.graphs.size(), comm.size()}.range(comm.rank())); });
  types = types_of(mine);
}

bool StudiedRun::find_dictionary(StudyHeader& header) {
  const auto load = [&] {
    return load_decoder(origin.dictionary, read_manifest(parts_folder(run.activations())),
                        HubSettings::for_rank(comm.rank()));
  };
  try {
    if (!inputs.decoder && omitted_.empty()) inputs.decoder = comm.root_first(load);
  } catch (const AgreedError& error) {
    if (!settings.moved.dictionary.empty()) throw;
    omitted_ = error.what();
    warn(fmt::format("what needs the dictionary is left out: {}", omitted_));
  }
  if (!omitted_.empty()) header.omitted = omitted_;
  return omitted_.empty();
}

std::vector<const GraphKernel*> StudiedRun::chosen_kernels(StudyHeader& header) {
  std::vector<const GraphKernel*> kernels{&find_kernel(paper_kernel)};
  for (const std::string& name : settings.kernels) {
    const GraphKernel& kernel = find_kernel(name);
    if (name == paper_kernel || (kernel.reads == GraphKernel::Reads::decoder && !find_dictionary(header))) continue;
    kernels.push_back(&kernel);
  }
  return kernels;
}

std::vector<const GraphKernel*> graph_kernels(const std::vector<std::string>& names) {
  std::vector<const GraphKernel*> kernels{&find_kernel(paper_kernel)};
  for (const std::string& name : names) {
    const GraphKernel& kernel = find_kernel(name);
    if (name != paper_kernel && kernel.reads != GraphKernel::Reads::decoder) kernels.push_back(&kernel);
  }
  return kernels;
}

Activations StudiedRun::activations() const {
  Activations found(comm, run.activations());
  comm.agree([&] {
    if (run.settings.graphs_fingerprint(found.fingerprint()) == run.graphs.fingerprint()) return;
    bad_input("the graphs in {} are not those of its config.ini and the activations in {}. Run it again",
              run.folder.root.string(), run.activations().string());
  });
  return found;
}

Labels StudiedRun::types_of(const std::vector<FeatureGraph>& graphs) const {
  Labels found;
  for (const FeatureGraph& graph : graphs) found.push_back(static_cast<std::int32_t>(run.vocabulary.type_of(graph)));
  return comm.all_gather(found);
}

Points StudiedRun::embed(const Kernel& kernel) const {
  return kernel_pca(kernel.product(), kernel.rows(), run.settings.cluster.dimensions).embedding;
}

Labels StudiedRun::cluster(const Points& points, Index seed) const {
  return kmeans(points, run.settings.cluster.count, run.settings.cluster.restarts, seed).labels;
}

Labels StudiedRun::cluster(const GraphKernel& kernel, const FeatureMap& map) const {
  return cluster(embed(Kernel(map, kernel.normalization)), run.settings.seed);
}

}  // namespace mechgraph
