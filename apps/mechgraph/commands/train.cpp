#include "features/training/train.hpp"

#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "corpus/corpus_files.hpp"

namespace mechgraph {
namespace {

class TrainCommand : public Command {
 public:
  Options options() override { return join({destination_options(out_), settings_.options()}); }

  Result run(const Job& job) override {
    Output out(job.comm, out_, dictionary_format);
    Json record = train_dictionary(out, job.use_device(settings_.compute), settings_);
    if (!job.comm.is_root()) return {};
    const Index outliers = record.value("held_out_outliers", Index{0});
    return {record, fmt::format("{:<12}{}: {} latents, on {} tokens\n"
                                "{:<12}{} tokens: L0 {}, explained variance {}, {} dead latents\n{}",
                                "trained", out_.folder.string(), with_commas(record["latents"]),
                                with_commas(record["training_tokens"]), "held out",
                                with_commas(record["held_out_tokens"]), figure(record["l0"], 1),
                                figure(record["explained_variance"], 3), with_commas(record["dead_latents"]),
                                outliers == 0 ? ""
                                              : fmt::format("{:<12}{} of those are far above the median norm. Such "
                                                            "tokens are neither trained on nor scored\n",
                                                            "", with_commas(outliers)))};
  }

  bool resumes() const override { return true; }
  Submission plan(const Job& job, const Site& /*site*/, const BatchJob& whole) override {
    Output preview(job.comm, out_, dictionary_format, Locking::none);
    return {out_, check_training(preview, settings_), {whole}, list_corpus_files(settings_.corpus.paths).texts};
  }

 private:
  Destination out_;
  TrainSettings settings_;
};

}  // namespace

CommandInfo train_info() {
  return {"train", "", "train a TopK dictionary, and write it in SAELens format",
          "mechgraph train --sae.hook blocks.6.hook_resid_pre --corpus.path texts/ --out my-dictionary",
          make_command<TrainCommand>};
}

}  // namespace mechgraph
