// The route table against protocol/openapi/ and the table of access. Other tests check those two against a
// running server.

#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <string>

#include "api/embedded.hpp"
#include "api/router.hpp"
#include "support/access_table.hpp"
#include "support/doc.hpp"

namespace skua::api {
namespace {

using test::Doc;
using Words = std::set<std::string>;

struct Terms {
  Words scopes;
  /// Empty if only the handler knows them.
  std::optional<Words> parameters;
};
using Operations = std::map<std::string, Terms>;

/// Such as `GET /sites/v1/{}`. A placeholder's name is no part of an address.
std::string operation_name(std::string_view method, std::string_view path) {
  std::string name(method == kSocket ? "SOCKET" : method);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  name += ' ';
  for (const char c : path) {
    if (name.back() != '{' || c == '}') name += c;
  }
  return name;
}

Words words_in(const auto& texts) { return {texts.begin(), texts.end()}; }

Operations routed_operations() {
  Operations operations;
  for (const Route& route : all_routes()) {
    Terms terms{route.scopes == kServerAdmin ? Words{"server"} : words_in(scope_names(route.scopes)), {}};
    if (route.parameters) terms.parameters = words_in(*route.parameters);
    const std::string name = operation_name(route.method, route.pattern);
    EXPECT_TRUE(operations.emplace(name, terms).second) << name << " has two routes";
  }
  return operations;
}

Words query_parameters(const Doc& operation) {
  Words names;
  for (const Doc& parameter : operation["parameters"].children()) {
    if (parameter["in"].str() == "query") names.insert(parameter["name"].str());
  }
  return names;
}

Operations described_operations() {
  Operations operations;
  for (const Doc& path : Doc(embedded_file("openapi.json"))["paths"].children()) {
    for (const Doc& operation : path.children()) {
      Terms terms{words_in(operation["x-scopes"].node().as_strings()), query_parameters(operation)};
      if (operation["responses"].has("200")) operations[operation_name(operation.key(), path.key())] = terms;
      if (!operation.has("x-websocket")) continue;
      if (const Doc socket = operation["x-websocket"]; socket.has("parameters"))
        terms.parameters = words_in(socket["parameters"].node().as_strings());
      operations[operation_name(kSocket, path.key())] = terms;
    }
  }
  return operations;
}

TEST(Description, HasEachRouteWithItsScopesAndParameters) {
  const Operations described = described_operations();
  for (const auto& [name, terms] : routed_operations()) {
    const auto found = described.find(name);
    if (found == described.end()) {
      ADD_FAILURE() << "protocol/openapi/ lacks " << name;
      continue;
    }
    EXPECT_EQ(found->second.scopes, terms.scopes) << name;
    EXPECT_EQ(found->second.parameters, terms.parameters ? terms.parameters : found->second.parameters)
        << name;
  }
}

TEST(Description, HasNoOperationWithoutARoute) {
  const Operations routed = routed_operations();
  for (const auto& [name, terms] : described_operations()) EXPECT_TRUE(routed.contains(name)) << name;
}

TEST(AccessRules, CoverEachRouteAndNothingElse) {
  Words ruled;
  for (const test::AccessRule& rule : test::access_rules()) {
    std::istringstream methods{std::string(rule.methods)};
    for (std::string method; methods >> method;)
      ruled.insert(operation_name(method, rule.target.substr(0, rule.target.find('?'))));
  }
  for (const auto& [name, terms] : routed_operations())
    EXPECT_EQ(ruled.erase(name), 1) << "tests/support/access_table.cpp lacks " << name;
  EXPECT_EQ(ruled, Words());
}

}  // namespace
}  // namespace skua::api
