#include "features/queries/export.hpp"

#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/activations/activations.hpp"
#include "features/documents/document_export.hpp"
#include "features/pipeline/origin.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

struct ExportedGraphs {
  Index graphs;
  std::string folder;
};
MECHGRAPH_JSON(ExportedGraphs, graphs, folder)

struct ExportedMap {
  Index rows, columns;
  std::string file;
};
MECHGRAPH_JSON(ExportedMap, rows, columns, file)

/// The .npz file of a run with a name from `run_names`.
Destination file_of(const Destination& out, const std::string& name) {
  return out.at(name.empty() ? out.folder : out.folder / (name + ".npz"));
}

class ExportGraphsCommand : public Command {
 public:
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run(const Job& job) override {
    const Path folder = job.operands[0];
    Result result;
    for (const std::string& name : job.comm.agreed([&] { return run_names(folder); })) {
      const RunReader run = job.comm.agreed([&] { return RunReader(member_folder(folder, name)); });
      Output out(job.comm, out_.at(member_folder(out_.folder, name)), "", Locking::patiently);
      const ExportedGraphs exported{export_graphs(out, run, settings_), out.folder()};
      const std::string text = fmt::format("wrote {} graphs to {}", with_commas(exported.graphs), exported.folder);
      add_member(result, name, {.json = exported, .document = Document().text(text)});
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
    for (const std::string& name : run_names(operands[0]))
      add_member(result, name, export_one(RunReader(member_folder(operands[0], name)), file_of(out_, name)));
    return result;
  }

 private:
  Result export_one(const RunReader& run, const Destination& out) const {
    const auto decoder = [&] {
      return load_decoder(with_origin(run.settings).dictionary, read_manifest(parts_folder(run.activations())));
    };
    const ExportedMap exported{run.graphs.size(), export_feature_map(run, find_kernel(kernel_), decoder, out),
                               out.folder};
    return {.json = exported,
            .document =
                Document().text(fmt::format("wrote a sparse matrix of {} features and {} keys to {}",
                                            with_commas(exported.rows), with_commas(exported.columns), exported.file))};
  }

  Destination out_;
  std::string kernel_ = role_kernel;
};

class ExportDocumentsCommand : public Command {
 public:
  Options options() override {
    return join({destination_options(out_, "the .npz file to write; for a set, a folder"), {pooling_option(pooling_)}});
  }

  Result run(const Job& job) override {
    Result result;
    job.comm.on_root([&] {
      for (const std::string& name : run_names(job.operands[0])) {
        const ExportedDocuments exported =
            export_documents(member_folder(job.operands[0], name), pooling_, file_of(out_, name));
        const std::string text =
            fmt::format("wrote a sparse matrix of {} documents and {} features to {}", with_commas(exported.documents),
                        with_commas(exported.features), exported.file);
        add_member(result, name, {.json = exported, .document = Document().text(text)});
      }
    });
    return result;
  }

 private:
  Destination out_;
  Pooling pooling_ = Pooling::max;
};

}  // namespace

CommandInfo export_documents_info() {
  return {"export documents", "RUN", "write a matrix of documents by features",
          "mechgraph export documents runs/mine --out documents.npz", make_command<ExportDocumentsCommand>};
}

CommandInfo export_graphs_info() {
  return {"export graphs", "RUN", "write features' graphs as GraphML",
          "mechgraph export graphs runs/first --family 3 --out graphs/", make_command<ExportGraphsCommand>};
}

CommandInfo export_map_info() {
  return {"export map", "RUN", "write a kernel's vectors as a matrix for scipy",
          "mechgraph export map runs/first --kernel.type role --out role.npz", make_command<ExportMapCommand>};
}

}  // namespace mechgraph
