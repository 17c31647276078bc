#include "features/queries/export.hpp"

#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/activations/activations.hpp"
#include "features/pipeline/origin.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

class ExportGraphsCommand : public LocalCommand {
 public:
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run_alone(const std::vector<std::string>& operands) override {
    Result result;
    for (const std::string& name : run_names(operands[0])) {
      const Destination out{member_folder(out_.folder, name), out_.force, out_.config};
      const Index graphs = export_graphs(RunReader(member_folder(operands[0], name)), settings_, out);
      add_member(result, name,
                 {{{"graphs", graphs}, {"folder", out.folder}},
                  fmt::format("wrote {} graphs to {}\n", with_commas(graphs), out.folder.string())});
    }
    return result;
  }

 private:
  Destination out_;
  GraphExport settings_;
};

class ExportMapCommand : public LocalCommand {
 public:
  Options options() override {
    return join(
        {destination_options(out_, "the .npz file to write; for a set, a folder"),
         {choice_option("kernel.type", kernel_, kernel_names(), "any kernel, whether or not the run used it")}});
  }

  Result run_alone(const std::vector<std::string>& operands) override {
    Result result;
    for (const std::string& name : run_names(operands[0])) {
      const Destination out{name.empty() ? out_.folder : out_.folder / (name + ".npz"), out_.force, out_.config};
      add_member(result, name, export_one(RunReader(member_folder(operands[0], name)), out));
    }
    return result;
  }

 private:
  Result export_one(const RunReader& run, const Destination& out) const {
    const auto decoder = [&] {
      return load_decoder(with_origin(run.settings).dictionary, read_manifest(parts_folder(run.activations())));
    };
    const Index columns = export_feature_map(run, find_kernel(kernel_), decoder, out);
    return {{{"rows", run.graphs.size()}, {"columns", columns}, {"file", out.folder}},
            fmt::format("wrote a sparse matrix of {} features and {} keys to {}\n", with_commas(run.graphs.size()),
                        with_commas(columns), out.folder.string())};
  }

  Destination out_;
  std::string kernel_ = role_kernel;
};

}  // namespace

CommandInfo export_graphs_info() {
  return {"export graphs", "RUN", "write features' graphs as GraphML, a file for each",
          "mechgraph export graphs runs/first --family 3 --out graphs/", make_command<ExportGraphsCommand>};
}

CommandInfo export_map_info() {
  return {"export map", "RUN", "write a kernel's feature map as a sparse matrix for scipy",
          "mechgraph export map runs/first --kernel.type role --out role.npz", make_command<ExportMapCommand>};
}

}  // namespace mechgraph
