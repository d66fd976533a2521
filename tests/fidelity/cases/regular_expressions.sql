:column t string = NULL ;; '' ;; 'abc' ;; 'A-12 costs 34.50, b_7' ;; '  two  words ' ;; '007\n' ;; 'a\r\nb\r\n' ;; 'São é ação x\u0301y' ;; 'x😀y,"a,b",z' ;; 'ann@mail.com\u2028' ;; 'fooBarBaz\u000b$\\'
:column put string = NULL ;; '' ;; '<$1>' ;; '$0$01$12' ;; '\\$\\\\\\n' ;; '$2' ;; 'x\\' ;; 'é'
:column k int = NULL ;; 0 ;; 1 ;; 2 ;; 3 ;; -1

array(t RLIKE r'\d{2}\.\d', regexp(t, '^a'), regexp_like(t, 'c$'), t NOT RLIKE '', t RLIKE r'^\d+$', t RLIKE r'^\d+\z')
array(t RLIKE r'b\Z', t RLIKE 'a.', t RLIKE '(?s)a..b', t RLIKE '(?d)a.', t RLIKE r'z\s', t RLIKE r'\r$\n', t RLIKE 'com$')
array(t RLIKE r'\bo\b', t RLIKE r'\bé\b', t RLIKE r'\bx\b', t RLIKE r'S\B', t RLIKE r'(?U)\by', t RLIKE r'\bwords\b')
array(t RLIKE '(?i)SÃO', t RLIKE '(?iu)SÃO', t RLIKE '(?i)[A-C]{3}', t RLIKE '(?i:A)B', t RLIKE '(?x) a b # c', t RLIKE r'\Q$\\E')
array(t RLIKE r'^(?=.*\d)(?=.*[A-Z])(?!.*x).{8,}$', t RLIKE '^(?!a)', t RLIKE r'(?<!\d)7', t RLIKE '^(a*)*b')
t RLIKE NULL
i RLIKE '^-'

regexp_extract(t, r'([A-Z])-(\d+)', 2)
regexp_extract(t, r'(\w+)$')
regexp_extract(t, r'(x)?(\d+)', k)
regexp_extract(t, r'\d+')
regexp_extract(t, r'(?<=@)[^.]+', 0)
regexp_extract(t, '(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)', 11)
regexp_extract(t, r'(?<=[ -])(\d)\d*(?=\.|$)', k)
regexp_extract_all(t, r'(\d+)', 1)
regexp_extract_all(t, r'(a)|(b)', k)
regexp_extract_all(t, r'\b\p{L}+\b', 0)
regexp_extract_all(t, r'\d*', 0)
regexp_extract_all(t, r'(?m)^.*$', 0)
regexp_extract_all(t, r'[\p{L}&&[^a-z]]|[^\w[ ,]]', 0)
regexp_extract_all(t, r'\p{Punct}|\p{Upper}|\h|\R', 0)
regexp_extract_all(t, r'\p{IsLatin}+|\p{InCombiningDiacriticalMarks}|\p{C}', 0)
regexp_extract_all(t, r'(?U)\w+|\uD83D\uDE00|\x2c|\042|\cJ', 0)
regexp_extract_all(t, r'\d++\D|\w{1,2}+c|[]$-]', 0)
array(regexp_count(t, 'a'), regexp_count(t, ''), regexp_count(t, r'\b'), regexp_instr(t, 'y|b'), regexp_instr(t, '$'))
regexp_instr(t, '(b)', k)
array(regexp_substr(t, r'\d+'), regexp_substr(t, 'a*'))

regexp_replace(t, r'\s+', '_')
regexp_replace(t, r'(\d+)\.(\d+)', '$2/$1')
regexp_replace(t, r'(?<first>\w)(\w)', '$' || r'{first}\$$21\\')
! regexp_replace(t, '(?<first>a)', '${first}')
regexp_replace(t, r'^\s+|\s+$', '')
regexp_replace(t, '[^0-9]', '')
array(regexp_replace(t, r'\R+', '/'), regexp_replace(t, r'\R+\n', '/'))
array(regexp_replace(t, '.*', 'x'), regexp_replace(t, r'\s*', '-'), regexp_replace(t, '^0*', '#'), regexp_replace(t, '$', '!'))
array(regexp_replace(t, '', '-'), regexp_replace(t, r'\d*', ''), regexp_replace(t, r'\b', '|'), regexp_replace(t, '(?m)^', '>'))
regexp_replace(t, '^0+(?!$)', '')
regexp_replace(t, r'(\d)(?=(\d{2})+\b)', '$1,')
regexp_replace(t, r'.(?=.{4})', '*')
regexp_replace(t, '(a)', put)
regexp_replace(t, 'a', '$')
regexp_replace(t, 'a', NULL)
regexp_replace(t, '^.|y', '_', 4)
regexp_replace('a', 'a', 'b', 0)
regexp_replace(m, r'\.', ',')

array(split(t, ','), split(t, r'\.'), split(t, r'\s+'), split(t, '[,. ]'), split(t, '.'), split(t, '|'))
split(t, '', k)
split(t, ' ', k)
split(t, r'\s*')
split(t, '(?=[a-c])', k)
! split(t, r'\s*', 2)
array(split(t, '(?=[A-Z])'), split(t, r'\b'), split(t, '^a'), split(t, '(?<=,)'))
split(t, ',(?=(?:[^"]*"[^"]*")*[^"]*$)')
split(t, NULL)

'a' RLIKE '('
'a' RLIKE 'a)'
'a' RLIKE '[a'
'a' RLIKE '*a'
'a' RLIKE 'a{'
'a' RLIKE '[z-a]'
'a' RLIKE r'\y'
'a' RLIKE '(?P<n>a)'
! t RLIKE r'(.)\1'
! t RLIKE '(?>a|ab)c'
! t RLIKE '(ab)++'
! t RLIKE '(?<=a+)b'
! t RLIKE 'a{2000}'
! t RLIKE r'\p{IsIdeographic}'
! t RLIKE put
! regexp_extract(t, '(?=(a))', 1)
! regexp_extract(t, '(a*)*', 1)

SELECT 'a' RLIKE 'b', regexp_like('a', 'b'), split('a', 'b'), regexp_replace('a', 'b', 'c'), regexp_extract('a', '(b)'),
  regexp_extract_all('a', '(b)'), regexp_instr('a', 'b')

-- A final line break, several assertions at one place, and look-arounds that see further than a few characters
:column tail string = NULL ;; '' ;; '\n' ;; 'a' ;; 'a\n' ;; 'a\r' ;; 'a\r\n' ;; 'a\n\n' ;; 'a \u0085' ;; 'a@\n' ;; 'a@b\r\n' ;; 'é é\u2029'
:column long string = 'ação, é só isso e mais nada até ao fim da linha;' ;; 'a                    ,b                    c' ;; 'abcdefghijkl@' ;; 'abcdefghijklm@\n'
array(tail RLIKE '^a$', tail RLIKE r'\r$', tail RLIKE r'a\s*$', tail RLIKE '^[^@]+@[^@]+$', tail RLIKE r'\pL$', tail RLIKE r'\p{Cc}$')
array(tail RLIKE r'a\r?$', tail RLIKE r'^(a|a\r)$', tail RLIKE r'^[^\n]+$', tail RLIKE r'a\b$', tail RLIKE '^.+$', tail RLIKE 'x|a$')
array(regexp_replace(tail, r'\s+$', '!'), regexp_replace(tail, r'\b$', '!'), regexp_replace(tail, r'$\b', '!'), regexp_replace(tail, r'\B', '!'))
array(regexp_replace(tail, '(?m)^|$', '!'), regexp_replace(tail, r'(?md)^.|.$', '!'), regexp_replace(tail, r'(?<!\w)(?!\n)', '!'))
array(regexp_replace(long, r'\b\pL{1,2}\b', ''), regexp_replace(long, r' (?=\s*,)', '_'), regexp_replace(long, '(?<=.).(?=.*@)', '*'))
array(regexp_replace(long, r'\w(?=\w*(?:@$|\b,))', '#'), regexp_replace(long, r'(?<=^|, )\pL', '#'), regexp_replace(long, '(?<![a-z]{3})[a-z]', '#'))
