#include <thread>

#include "base/strings.hpp"
#include "commands/commands.hpp"
#include "features/pipeline/probe.hpp"
#include "features/queries/rankings.hpp"
#include "io/utf8.hpp"
#include "members.hpp"

namespace mechgraph {
namespace {

class ProbeCommand : public LocalCommand {
 public:
  Options options() override {
    return join({{path_option("file", file_, "a file with the text, in place of TEXT"),
                  integer_option("top", top_, 1, max_features, "features to show for each token; --json lists all")},
                 moved_.options(),
                 {compute_.threads_option()}});
  }

  Result run_alone(const std::vector<std::string>& operands) override {
    if (file_.empty() == (operands.size() == 1)) bad_input("mechgraph probe needs either a TEXT or --file");
    // As in a corpus, all line ends are \n.
    const std::string text =
        file_.empty() ? operands[1]
                      : replace_all(replace_all(read_text_file(file_, max_probe_bytes), "\r\n", "\n"), "\r", "\n");
    const std::vector<std::string> names = run_names(operands[0]);
    std::deque<RunReader> runs;
    for (const std::string& name : names) runs.emplace_back(member_folder(operands[0], name));
    set_threads(static_cast<int>(compute_.threads.value_or(std::thread::hardware_concurrency())));
    const std::vector<ProbedText> probed = probe_runs(runs, text, moved_);

    Result result;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      Catalog catalog(runs[i]);
      const Json answer = describe_probe(catalog, probed[i].tokens, probed[i].codes, top_);
      add_member(result, names[i], {answer, format_probe(answer)});
    }
    result.json["format"] = "mechgraph.probe";
    return result;
  }

 private:
  Path file_;
  Index top_ = 3;
  MovedWeights moved_;
  ComputeSettings compute_;
};

}  // namespace

CommandInfo probe_info() {
  return {"probe", "RUN [TEXT]", "the features that fire on each token of a text",
          R"(mechgraph probe runs/first "Das Wetter ist schön.")", make_command<ProbeCommand>};
}

}  // namespace mechgraph
