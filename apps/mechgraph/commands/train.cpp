#include "features/training/train.hpp"

#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "corpus/corpus_files.hpp"

namespace mechgraph {
namespace {

std::string describe_training(const Json& record, const Path& folder) {
  const Index outliers = record.value("held_out_outliers", Index{0});
  return fmt::format(
      "{:<12}{}: {} latents, on {} tokens\n"
      "{:<12}{} tokens: L0 {}, explained variance {}, {} dead latents\n{}{}",
      "trained", folder.string(), with_commas(record["latents"]), with_commas(record["training_tokens"]), "held out",
      with_commas(record["held_out_tokens"]), figure(record["l0"], 1), figure(record["explained_variance"], 3),
      with_commas(record["dead_latents"]),
      outliers == 0 ? ""
                    : fmt::format("{:<12}{} of those are far above the median norm. Such "
                                  "tokens are neither trained on nor scored\n",
                                  "", with_commas(outliers)),
      record.contains("spliced") ? describe_spliced(record["spliced"]) : "");
}

std::string describe_trainings(const Json& records, const Path& folder) {
  Table table{
      {"on held-out text", "L0", "explained variance", "loss recovered", "KL", "dead latents", "outlier tokens"}};
  for (const Json& record : records) {
    const Json spliced = record.value("spliced", Json::object());
    table.push_back({record["name"], figure(record["l0"], 1), figure(record["explained_variance"], 3),
                     figure(spliced.value("loss_recovered", Json())), figure(spliced.value("spliced_kl", Json())),
                     with_commas(record["dead_latents"]), with_commas(record.value("held_out_outliers", Index{0}))});
  }
  return fmt::format("{:<12}{}: {} dictionaries of {} latents, on {} tokens\n{}", "trained", folder.string(),
                     records.size(), with_commas(records[0]["latents"]), with_commas(records[0]["training_tokens"]),
                     format_table(table));
}

class TrainCommand : public Command {
 public:
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run(const Job& job) override {
    const Json result = train_dictionaries(job.comm, out_, job.use_device(settings_.compute), settings_);
    if (!job.comm.is_root()) return {};
    if (!result.contains("members")) return {result, describe_training(result, out_.folder)};
    return {result, describe_trainings(result["members"], out_.folder)};
  }

  bool resumes() const override { return true; }
  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) override {
    return {out_, check_training(job.comm, out_, settings_), {whole}, list_corpus_files(settings_.corpus.paths).texts};
  }

 private:
  Destination out_;
  TrainSettings settings_;
};

}  // namespace

CommandInfo train_info() {
  return {"train", "", "train a TopK dictionary or a transcoder, and write it in SAELens format",
          "mechgraph train --sae.hook blocks.6.hook_resid_pre --corpus.path texts/ --out my-dictionary",
          make_command<TrainCommand>};
}

}  // namespace mechgraph
