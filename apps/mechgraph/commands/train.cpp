#include "features/training/train.hpp"

#include "commands/commands.hpp"
#include "features/results/dictionary_documents.hpp"
#include "load/corpus/corpus_files.hpp"

namespace mechgraph {
namespace {

class TrainCommand : public ModelCommand {
 public:
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run(const Job& job) override {
    const std::vector<TrainedDictionary> trained =
        train_dictionaries(job.comm, out_, job.use_device(settings_.compute), settings_);
    if (!job.comm.is_root()) return {};
    return {.json = trained.front().name ? Json{{"members", trained}} : Json(trained.front()),
            .document = training_document(trained, out_.folder)};
  }

  bool resumes() const override { return true; }
  std::vector<UsedModel> models(const HubSettings& hub) override { return {trained_model(settings_, hub)}; }
  PlannedJob plan(const Job& /*job*/, const Platform& platform, const BatchJob& whole) override {
    JobCost cost = training_cost(out_, platform.for_models.machine(settings_.compute), settings_);
    return {{out_, {whole}, list_corpus_files(settings_.corpus.paths).texts}, std::move(cost)};
  }

 private:
  Destination out_;
  TrainSettings settings_;
};

}  // namespace

CommandInfo train_info() {
  return {"train", "", "train dictionaries or transcoders on your text",
          "mechgraph train --sae.hook blocks.6.hook_resid_pre --corpus.path texts/ --out my-dictionary",
          make_command<TrainCommand>};
}

}  // namespace mechgraph
