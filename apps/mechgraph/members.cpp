#include "members.hpp"

#include "base/strings.hpp"
#include "features/results/run_summary.hpp"

namespace mechgraph {

void add_member(Result& all, const std::string& name, Result member) {
  if (name.empty()) {
    all = std::move(member);
    return;
  }
  member.json["name"] = name;
  all.json["members"].push_back(member.json);
  all.document.heading(name).append(member.document);
  all.exit_code = std::max(all.exit_code, member.exit_code);
}

Result result_of_runs(const std::vector<std::string>& names, const std::vector<RunSummary>& summaries,
                      const std::vector<Path>& reports) {
  Result all;
  for (std::size_t i = 0; i < names.size(); ++i) {
    Result member{.json = summaries[i], .document = run_document(summaries[i])};
    if (!reports.empty()) member.json["report"] = reports[i];
    add_member(all, names[i], std::move(member));
  }
  if (!names.front().empty()) all.document = members_document({names.begin(), names.end()}, summaries);
  return all;
}

Options run_options_for(RunRequest& request, Destination& unused, std::initializer_list<std::string_view> listed) {
  Options all = join({request.options(), destination_options(unused)});
  for (Option& option : all) {
    option.is_required = false;
    if (std::ranges::none_of(listed, [&](std::string_view start) { return option.name.starts_with(start); }))
      option.help.clear();
  }
  return all;
}

bool is_same_folder(const Path& a, const Path& b) {
  return std::filesystem::weakly_canonical(std::filesystem::absolute(a / ".")) / "" ==
         std::filesystem::weakly_canonical(std::filesystem::absolute(b / ".")) / "";
}

}  // namespace mechgraph
