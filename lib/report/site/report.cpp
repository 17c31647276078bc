#include "report/site/report.hpp"

#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "io/hash.hpp"
#include "job/folder.hpp"

namespace mechgraph {
namespace {

constexpr std::string_view page_html =
#include "page_html.inc"
    ;
constexpr std::string_view page_script =
#include "page_script.inc"
    ;
constexpr std::string_view page_style =
#include "page_style.inc"
    ;
constexpr std::string_view d3_script =
#include "d3_script.inc"
    ;
constexpr std::string_view d3_licence =
#include "d3_licence.inc"
    ;

Json link_cell(const std::string& text, const std::string& address) {
  return {{"text", text}, {"href", address}};
}

/// The kind of a block of web/blocks.js, and its content. Not for a drawing.
Json page_block(const Document::Block& block) {
  if (const auto* const view = std::get_if<Document::View>(&block)) return Json::array({view->kind, view->content});
  if (const auto* const text = std::get_if<Document::Text>(&block)) {
    constexpr std::array kinds{"heading", "text", "warning", "lines"};
    const bool is_sentence =
        text->kind == Document::Text::Kind::paragraph || text->kind == Document::Text::Kind::warning;
    return Json::array(
        {kinds.at(static_cast<int>(text->kind)), is_sentence ? without_folders(text->text) : text->text});
  }
  Json rows = Json::array();
  if (const auto* const facts = std::get_if<Facts>(&block)) {
    for (const auto& [name, value] : *facts) rows.push_back(Json::array({name, without_folders(value)}));
    return Json::array({"facts", rows});
  }
  for (const std::vector<Cell>& cells : std::get<LinkedTable>(block)) {
    Json& row = rows.emplace_back(Json::array());
    for (const Cell& cell : cells)
      row.push_back(cell.address.empty() ? Json(cell.text) : link_cell(cell.text, cell.address));
  }
  return Json::array({"table", rows});
}

}  // namespace

Report::Report(OwnFiles& own, const Path& folder) : files_(own, folder, "pages") {
  own.claim(folder / "index.html");
  files_.start();
}

void Report::link(const std::string& title, const std::string& route) {
  links_.push_back(link_cell(title, "#/" + route));
}

std::string Report::unique_slug(std::string_view name) {
  std::string slug = lower_case(name.substr(0, 100));
  std::ranges::replace_if(slug, [](unsigned char c) { return std::isalnum(c) == 0; }, '-');
  std::string unique = slug;
  for (Index number = 2; !slugs_.insert(unique).second; ++number) unique = fmt::format("{}-{}", slug, number);
  return unique;
}

std::string Report::address_of_report(const Path& results) const {
  const Path page = ResultFolder{results}.report_page();
  if (!std::filesystem::exists(page)) return "";
  return address_of(std::filesystem::relative(page, std::filesystem::absolute(files_.folder())));
}

Path Report::finish(Json settings) {
  settings.update({{"links", links_}, {"palette", palette}, {"version", version()}});
  files_.write_data("site", settings);
  files_.write("assets/report.js", page_script);
  files_.write("assets/report.css", page_style);
  files_.write("assets/d3.min.js", d3_script);
  files_.write("assets/d3-licence.txt", d3_licence);
  files_.write("index.html", page_html);
  files_.finish();
  files_.remove_unlisted();
  return std::filesystem::absolute(files_.folder() / "index.html").lexically_normal();
}

std::string Report::fingerprint() {
  return Hasher().add(version()).add(page_script).finish();
}

bool Report::is_of_this_build(const Path& folder) {
  const Path script = folder / "assets/report.js";
  return std::filesystem::exists(folder / "index.html") && std::filesystem::exists(script) &&
         read_file(script) == page_script;
}

Page::Page(Report& report, std::string_view name, std::string title)
    : report_(&report), id_(report.unique_slug(name)), title_(std::move(title)) {}

void Page::finish() {
  Json shown = Json::array();
  for (const Block& block : blocks()) {
    const Drawing* const drawing = std::get_if<Drawing>(&block);
    if (drawing == nullptr) {
      shown.push_back(page_block(block));
    } else if (const std::optional<Figure> drawn = drawing->draw()) {
      const std::string file = fmt::format("figures/{}.svg", report_->unique_slug(id_ + "-" + drawing->name));
      report_->files().write(file, drawn->svg);
      // Figures in a row share a block.
      if (shown.empty() || shown.back()[0] != "figures") shown.push_back(Json::array({"figures", Json::array()}));
      shown.back()[1].push_back(link_cell(drawn->title, file));
    }
  }
  report_->files().write_data("page-" + id_, {{"title", title_}, {"blocks", shown}});
}

std::string address_of(const Path& relative) {
  std::string address = ".";
  for (const std::string part : relative) {
    address += '/';
    for (const unsigned char c : part)
      address += c == '.' || std::isalnum(c) != 0 ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return address;
}

}  // namespace mechgraph
