/* Included before each file of the Scheme example, so that any one of its roots, barriers, touches
 * and declared slots can be omitted at run time. SEEDED_MISTAKE names the site to omit. If it is
 * "list", the program instead prints the name of each site that it reaches. */
#pragma once

#include "../../../doc/examples/scheme/scheme.h"

bool is_omitted(const char *site);
const tn_class *define_class_with_mistake(tn_thread *thread, const tn_layout *layout);

#define QUOTE(text) #text
#define SITE_AT(kind, line) kind ":" __FILE_NAME__ ":" QUOTE(line)
#define IS_OMITTED(kind) is_omitted(SITE_AT(kind, __LINE__))

/* An omitted local root links a dummy variable. */
#undef TN_ROOT_VALUE
#define TN_ROOT_VALUE(thread, local)                                                     \
    TN_WITH_UNIQUE_ID(TN_ROOT_AT, thread, IS_OMITTED("root") ? &(value){NIL} : &(local), \
                      TN_VALUE_SLOT)
#define tn_root_push_value(...) (IS_OMITTED("root") ? (void)0 : tn_root_push_value(__VA_ARGS__))
#define tn_visit_values(...) (IS_OMITTED("root") ? (void)0 : tn_visit_values(__VA_ARGS__))
#define store(owner, slot, v) \
    (IS_OMITTED("barrier") ? (void)(*(slot) = (v)) : store(owner, slot, v))
#define tn_touch(...) (IS_OMITTED("touch") ? (void)0 : tn_touch(__VA_ARGS__))
#define tn_class_define(...) define_class_with_mistake(__VA_ARGS__)
