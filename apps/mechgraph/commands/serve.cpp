#include <unistd.h>

#include "base/progress.hpp"
#include "call.hpp"
#include "commands/commands.hpp"
#include "io/set_file.hpp"
#include "job/migrate/results.hpp"
#include "live/calls/pipe.hpp"
#include "live/server/report_server.hpp"
#include "report/site/report.hpp"

namespace mechgraph {
namespace {

/// The folders of results whose reports are served, each with the name of its run if the live model has that. The first
/// is the one that was asked for.
std::vector<std::pair<Path, std::optional<std::string>>> served_folders(const Path& folder, LiveCalls& calls) {
  std::vector<std::pair<Path, std::optional<std::string>>> all;
  if (calls.model() == nullptr || !format_of_set(folder).empty()) all.emplace_back(folder, std::nullopt);
  if (calls.model() != nullptr) {
    for (const LiveRun& run : calls.model()->runs()) all.emplace_back(run.reader().folder.root, run.name());
  }
  if (calls.graphs().empty()) return all;
  all.emplace_back(calls.graphs(), std::nullopt);
  // A graph's features link to their own pages.
  for (const Path& run : calls.transcoder_runs()) all.emplace_back(run, std::nullopt);
  return all;
}

std::string machine_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

class ServeCommand : public Command {
 public:
  Options options() override {
    return join(
        {{integer_option("port", port_, 0, 65'535, "on this machine's loopback; 0 takes a free one"),
          flag_option("pipe", on_pipes_, "answer on stdin and stdout in place of HTTP, as for the Python package")},
         settings_.options()});
  }

  Result run(const Job& job) override {
    if (job.comm.size() > 1) throw AgreedError("mechgraph serve is one process. Start it without mpirun");
    job.use_threads(settings_.live.compute);
    const auto calls = std::make_shared<LiveCalls>(job.operands[0], settings_, [this, job](Precision precision) {
      return job.use_device(settings_.live.at(precision));
    });
    if (on_pipes_) return {.stream = [calls](bool /*as_json*/, const auto& /*write*/) { answer_on_pipes(*calls); }};

    const auto server = std::make_shared<ReportServer>(reports_of(job, *calls), static_cast<int>(port_));
    return {.stream = [calls, server](bool as_json, const std::function<void(std::string_view)>& write) {
      catch_stop_signals();
      const std::string tunnel = fmt::format("ssh -N -L {0}:127.0.0.1:{0} {1}", server->port(), machine_name());
      write(as_json ? format_json_line({{"address", server->address()}, {"port", server->port()}, {"tunnel", tunnel}}) +
                          "\n"
                    : fmt::format(
                          "{}\n\nKeep that address to yourself. From another machine, first run:  {}\nCtrl-C stops.\n",
                          server->address(), tunnel));
      server->run([&](const ServedReport& report, const std::string& request) {
        return format_json_line(calls->answer(request, report.about.value("member", "")).json);
      });
    }};
  }

 private:
  /// Draws again those that another build has written, since a page's script reads only data of its own build.
  static std::vector<ServedReport> reports_of(const Job& job, LiveCalls& calls) {
    std::vector<ServedReport> reports;
    for (const auto& [folder, member] : served_folders(job.operands[0], calls)) {
      const Path report = ResultFolder{folder}.report();
      const bool is_own = member || folder == job.operands[0] || folder == calls.graphs();
      if (is_own && !Report::is_of_this_build(report) &&
          (folder != calls.graphs() || std::filesystem::exists(report))) {
        note(fmt::format("serve: drawing the report of {}", folder.string()));
        const Call drawing({"report", "--", folder});
        drawing.command->run({job.comm, job.session, drawing.operands});
      }
      Json about = Json::object();
      if (member) about["member"] = *member;
      if (!calls.graphs().empty())
        about["graphs"] = address_of(std::filesystem::relative(ResultFolder{calls.graphs()}.report_page(), report));
      reports.push_back({report, about});
    }
    return reports;
  }

  Index port_ = 0;
  bool on_pipes_ = false;
  CallSettings settings_;
};

}  // namespace

CommandInfo serve_info() {
  return {"serve", "DIR", "open a report in which you can type, steer and rename", "mechgraph serve runs/first",
          make_command<ServeCommand>};
}

}  // namespace mechgraph
